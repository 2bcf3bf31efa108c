#pragma once

#include "numerics/approximate/interval.h"

namespace rankstream::approximation {

enum class Elementary {
  exp,
  log,
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  sinh,
  cosh,
  tanh,
  asinh,
  acosh,
  atanh,
  erf,
  erfc,
  softplus
};

/// Arb encloses the function at the ends, and its known shape does the rest.
[[nodiscard]] Interval enclose(Elementary function, Interval x);

/// Not rigorous.
[[nodiscard]] double estimate(Elementary function, double x);

/// A negative base needs a whole exponent. A negative exponent needs a base that is not 0, unless
/// `one_sided`: then a base from 0 gives an interval up to infinity.
[[nodiscard]] Interval power(Interval base, Interval exponent, bool one_sided = false);

[[nodiscard]] Interval pi();

}  // namespace rankstream::approximation
