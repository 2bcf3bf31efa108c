#pragma once

#include <cstddef>
#include <optional>

#include "fit/family.h"

namespace rankstream::fitting {

/// Fits the run into the memory limit. Coded rows are the first to go, which costs only time. Then
/// the largest candidates are left out, with a warning, and if that is not enough the run is
/// refused. Returns which of the coded rows to keep, if any.
[[nodiscard]] std::optional<encode::Wanted> plan_fit_memory(
    const FitData& data, const FitOptions& options, Candidates& candidates, std::size_t threads,
    Communicator& processes, Warnings& warnings);

[[nodiscard]] std::size_t highest_rank(const Candidates& candidates);

}  // namespace rankstream::fitting
