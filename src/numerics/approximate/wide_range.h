#pragma once

#include <span>

#include "numerics/approximate/formula.h"
#include "numerics/approximate/series.h"

namespace rankstream::approximation {

/// The formula's series, with a binary exponent kept beside that of each part. So a part may lie
/// far beyond the range of doubles, as in log(1 + exp(x)) at x = 1000, if the whole does not.
[[nodiscard]] Series in_wide_range(const Formula& formula, std::span<const Series> variables);

}  // namespace rankstream::approximation
