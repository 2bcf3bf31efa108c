#pragma once

#include "nets/stream/remainder_check.h"

namespace rankstream::stream {

/// What directions outside the basis could still explain.
struct Gain {
  /// Of the variance of regression targets, or else of the rows' errors. 0 unless it stands clear
  /// of chance.
  double share = 0;
  /// Those that do stand clear, as columns. The rows' coordinates along each are about 1.
  FloatMatrix directions = {};
};

/// A mean gradient misses a label that depends symmetrically on a direction, or on a column that is
/// seldom set. This looks for both on about `rows` rows, and judges what it finds on others. If
/// that suggests a share above `limit` but does not show it, the search goes on for longer.
[[nodiscard]] Gain search_for_gain(const TrainContext& context, const StreamedNetwork& network,
                                   std::size_t rows, double limit, std::size_t round);

/// What a search costs for each of `rows`, in multiply-adds.
[[nodiscard]] double search_cost(const Workload& run, std::size_t rank);

}  // namespace rankstream::stream
