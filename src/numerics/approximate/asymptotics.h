#pragma once

#include <span>

#include "numerics/approximate/formula.h"

namespace rankstream::approximation {

/// The values of a formula between `place` and all of the box, without `place` itself.
///
/// Each part is bounded by a power of the distance from `place`. That shows which factor prevails
/// where intervals see only 0 times infinity, as in sqrt(x) log(x) or x y / sqrt(x^2 + y^2).
[[nodiscard]] Interval values_around(const Formula& formula, std::span<const double> place,
                                     std::span<const Interval> box);

}  // namespace rankstream::approximation
