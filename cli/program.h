#pragma once

namespace rankstream::cli {

/// Runs the command that the arguments name, and returns its exit status. The native program and
/// the Python package's command are both this.
[[nodiscard]] int run_program(int count, char** arguments);

}  // namespace rankstream::cli
