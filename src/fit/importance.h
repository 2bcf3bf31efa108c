#pragma once

#include <cstdint>
#include <vector>

#include "fit/blend.h"

namespace rankstream::fitting {

/// Shuffles one column at a time among some held-out rows, and measures the rise in the loss of the
/// networks that did not train on them. It takes about `budget` multiply-adds. Of many columns,
/// only those with the largest weights are measured. Empty if it is cancelled.
[[nodiscard]] std::vector<ColumnImportance> measure_importance(
    const FitData& data, const Candidates& candidates, const std::vector<Outcome>& outcomes,
    const Blend& blend, double budget, std::uint64_t seed, ThreadPool& pool, Monitor& monitor);

}  // namespace rankstream::fitting
