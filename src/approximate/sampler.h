#pragma once

#include <vector>

#include "approximate/specification.h"

namespace rankstream::approximation {

/// Points of a function of one variable, in ascending order.
struct Curve {
  std::vector<double> x = {};
  std::vector<double> y = {};
  double chord_error = 0;  ///< Between neighbours, in the claim's terms.
};

/// Samples densely enough that chords are far better than `tolerance`. For a formula, enclosures
/// decide where, so no spike is missed. Each jump is bridged by a gap of `ramp`, and the `marks`
/// are among the points.
[[nodiscard]] Curve sample_curve(const Specification& task, double tolerance, double ramp,
                                 std::vector<double> marks);

}  // namespace rankstream::approximation
