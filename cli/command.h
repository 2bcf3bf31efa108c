#pragma once

#include <functional>

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace rankstream::cli {

enum Exit { done = 0, failed = 1, bad_input = 2, tolerance_missed = 3, interrupted = 130 };

/// Runs a command once its arguments have been parsed.
using Action = std::function<Exit()>;

// Each of these describes its command's arguments to `app`.

[[nodiscard]] Action train_command(CLI::App& app);
[[nodiscard]] Action fit_command(CLI::App& app);
[[nodiscard]] Action compress_command(CLI::App& app);
[[nodiscard]] Action predict_command(CLI::App& app);
[[nodiscard]] Action inspect_command(CLI::App& app);
[[nodiscard]] Action export_command(CLI::App& app);
[[nodiscard]] Action decompose_command(CLI::App& app);
[[nodiscard]] Action solve_command(CLI::App& app);
[[nodiscard]] Action convert_command(CLI::App& app);
[[nodiscard]] Action ulra_command(CLI::App& app);
[[nodiscard]] Action approximate_command(CLI::App& app);
[[nodiscard]] Action verify_command(CLI::App& app);
[[nodiscard]] Action separate_command(CLI::App& app);
[[nodiscard]] Action circuit_command(CLI::App& app);

}  // namespace rankstream::cli
