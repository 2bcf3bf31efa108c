#pragma once

#include <filesystem>
#include <optional>
#include <vector>

namespace rankstream::cli {

/// The files of a command; unset ones were not asked for.
using Paths = std::vector<std::optional<std::filesystem::path>>;

struct Outputs {
  std::optional<std::filesystem::path> model = {};  ///< A safetensors file.
  std::optional<std::filesystem::path> page = {};
  std::optional<std::filesystem::path> other = {};
};

/// Refuses an output that cannot be written, is standard input, or is or lies in one of `inputs`.
void require_output(const std::filesystem::path& output, const Paths& inputs);
/// Nor may they replace each other. A file of another kind is refused now, and not after the work.
void require_outputs(const Outputs& outputs, Paths inputs);

/// Where the result of an interrupted run goes: `output` if nothing would be lost there, and else a
/// new name beside it, as in model.unfinished.safetensors.
[[nodiscard]] std::filesystem::path unfinished_path(const std::filesystem::path& output);

}  // namespace rankstream::cli
