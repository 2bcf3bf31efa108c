#pragma once

#include <cstdint>
#include <vector>

#include "fit/pace.h"
#include "fit/trials.h"

namespace rankstream::fitting {

/// Learns how large the errors of `chosen` trials are, from their answers and their columns.
/// Returns rows x outputs of sizes for them, each from trees that did not learn from its fold.
[[nodiscard]] Matrix learn_spread(const Trials& trials, const RowList& chosen, std::uint64_t seed,
                                  ThreadPool& pool, const Pace& pace, model::ErrorScale& spread);

}  // namespace rankstream::fitting
