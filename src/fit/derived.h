#pragma once

#include <cstdint>

#include "fit/binned.h"

namespace rankstream::fitting {

/// Offers each fold's trees columns that are made of its best ones: ratios, products and
/// differences of numbers, and the statistics of pairs and triples. A few quick trees on the fold's
/// own training rows say which are best, so held-out targets have no say.
void add_derived(const FitData& data, Effort effort, std::uint64_t seed, Binned& binned,
                 ThreadPool& pool, Communicator& processes);

/// The most columns of numbers that this adds for one fold, and the most crosses.
[[nodiscard]] std::pair<std::size_t, std::size_t> most_derived(const FitData& data, Effort effort);

}  // namespace rankstream::fitting
