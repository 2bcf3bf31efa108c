#pragma once

#include <cstddef>

#include "fit/fit_data.h"

/// Statistics of the targets for each level of a category. They let a network use thousands of
/// levels, whose own weights would only memorise their rows.
namespace rankstream::fitting {

/// How many numbers a level gets; 0 if the outputs are too many.
[[nodiscard]] std::size_t statistics_width(const spec::Target& targets);

/// Gives each fold the statistics of every row, and `encoder` those of every level. A fold's come
/// from its training rows alone, and a training row's own leave out its part. The encoder's come
/// from all the rows.
void add_statistics(FitData& data, encode::Encoder& encoder, ThreadPool& pool);

}  // namespace rankstream::fitting
