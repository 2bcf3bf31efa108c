#pragma once

#include <cstdint>
#include <vector>

#include "fit/pace.h"
#include "fit/trials.h"

namespace rankstream::fitting {

/// Calibrates intervals, or sets of classes, by the order statistics of the held-out errors. In
/// time order, only the latest rows count. Returns how they cover each fold when the other folds
/// calibrate them, or in time order the last fold when earlier ones do.
[[nodiscard]] std::vector<CoverageReport> calibrate(const Trials& trials, std::uint64_t seed,
                                                    ThreadPool& pool, const Pace& pace,
                                                    model::Coverage& coverage);

}  // namespace rankstream::fitting
