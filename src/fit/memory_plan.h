#pragma once

#include "fit/candidates.h"

namespace rankstream::fitting {

/// Fits the run into the memory limit. Coded rows are the first to go, which costs only time. Then
/// the largest candidates are left out, with a warning, and if that is not enough the run is
/// refused. Returns which of the coded rows to keep, if any.
[[nodiscard]] std::optional<encodings::Wanted> plan_fit_memory(
    const FitData& data, const FitOptions& options, std::vector<Candidate>& candidates,
    std::size_t threads, Communicator& processes, Warnings& warnings);

[[nodiscard]] std::size_t highest_rank(const std::vector<Candidate>& candidates);

}  // namespace rankstream::fitting
