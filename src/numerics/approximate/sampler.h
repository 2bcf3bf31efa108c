#pragma once

#include <cstddef>
#include <vector>

#include "numerics/approximate/specification.h"

namespace rankstream::approximation {

inline constexpr std::size_t most_pieces = 1'000'000;

/// Points of a function of one variable, in ascending order.
struct Curve {
  std::vector<double> x = {};
  std::vector<double> y = {};
  double chord_error = 0;  ///< Between neighbours, in the claim's terms.
  /// Empty, or for each point a further error beside it, where the function ripples too quickly to
  /// be followed.
  std::vector<double> ripple = {};
};

struct Sampling {
  double tolerance = 0;
  double ramp = 0;                 ///< Each jump is bridged by a gap of this width.
  std::vector<double> marks = {};  ///< These are among the points.
  std::size_t most = most_pieces;  ///< A function that needs more pieces is refused.
};

/// Samples densely enough that chords are far better than the tolerance. For a formula, enclosures
/// decide where, so no spike is missed.
[[nodiscard]] Curve sample_curve(const Specification& task, Sampling sampling);

[[nodiscard]] Curve sorted_rows(const Rows& table);

}  // namespace rankstream::approximation
