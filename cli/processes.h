#pragma once

#include <cstddef>
#include <functional>
#include <optional>

#include "command.h"
#include "core/communicator.h"

namespace rankstream::cli {

/// Runs the program, and turns what it throws into one message and an exit status. If `shared` is
/// set and a launcher such as mpirun started this process, it runs under MPI: then the first
/// process alone prints, and a failure on any ends all.
[[nodiscard]] int run_processes(bool shared, const std::function<Exit()>& program);

/// The processes of this run.
[[nodiscard]] Communicator& processes();

/// What all of them have sent so far; unset without MPI. Every process must call it.
[[nodiscard]] std::optional<std::size_t> bytes_sent();

}  // namespace rankstream::cli
