#pragma once

#include <cstddef>
#include <optional>

#include "numerics/approximate/sampler.h"

namespace rankstream::approximation {

/// No continuous piecewise-linear function with fewer pieces is within `tolerance` of the function,
/// in the claim's terms. The curve only suggests where to look: the proof uses enclosures at three
/// points for each piece, so a poor curve gives a weak bound and never a false one.
[[nodiscard]] std::size_t least_pieces(const Specification& task, const Curve& curve,
                                       double tolerance);

/// The same from a curve of its own. Unset in several variables, for the L1 norm, and where the
/// function needs so many pieces that this would take long.
[[nodiscard]] std::optional<std::size_t> least_pieces(const Specification& task, double tolerance);

}  // namespace rankstream::approximation
