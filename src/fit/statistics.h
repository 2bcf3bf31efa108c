#pragma once

#include "fit/fit_data.h"

/// Statistics of the targets for each level of a category. They let a network use thousands of
/// levels, whose own weights would only memorise their rows.
namespace rankstream::fitting {

/// For each output: the weighted sum of its targets, with classes as indicators, and the weight of
/// the rows that have one.
struct Moments {
  std::vector<double> sums;
  std::vector<double> weights;
};

[[nodiscard]] Moments target_moments(const features::Targets& targets, std::size_t outputs,
                                     const RowList& rows);

/// How many numbers a level gets; 0 if the outputs are too many.
[[nodiscard]] std::size_t statistics_width(const features::TargetEncoding& targets);

/// Gives each fold the statistics of every row, and `encoder` those of every level. A fold's come
/// from its training rows alone, and a training row's own leave out its part. The encoder's come
/// from all the rows.
void add_statistics(FitData& data, encodings::Encoder& encoder, ThreadPool& pool);

}  // namespace rankstream::fitting
