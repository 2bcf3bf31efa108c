#pragma once

#include <cstddef>
#include <optional>

#include "train/job.h"
#include "train/state.h"

/// The policy of the full-batch scheme: how long windows are, when the rank rises, and when exact
/// steps are the better choice.
namespace rankstream::training::windows {

inline constexpr std::size_t basis_passes = 3;

/// The rank to start at, or nothing if streaming cannot pay in this run.
[[nodiscard]] std::optional<std::size_t> first_rank(const Job& job);

/// With the remainder dropped at a fixed rank no window can lower the error, so none is rejected.
[[nodiscard]] bool are_fixed(const Job& job);

/// Whether steps at `rank` save enough to cover their checks.
[[nodiscard]] bool pays(const Job& job, std::size_t rank);

/// Sets the length of the window that starts at `counters.step`.
void plan(const Job& job, Counters& counters);

/// Books a window that ended with `error` after `steps` steps, once `counters.step` has been kept
/// or rolled back, and sets the next length or starts a run of exact steps. Returns the next rank.
[[nodiscard]] std::size_t settle(const Job& job, Counters& counters, std::size_t rank,
                                 std::size_t steps, double error);

/// Starts a run of exact steps, each run longer than the last, after wasting `wasted` dense steps.
void pause(const Job& job, Counters& counters, double wasted);

}  // namespace rankstream::training::windows
