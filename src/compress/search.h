#pragma once

#include "compress/ladder.h"

namespace rankstream::compressing {

/// A network, and its bound.
struct Choice {
  Packed packed;
  double error = 0;
};

/// With so many rows for the bound, a search for a tolerance puts every network to them.
[[nodiscard]] std::size_t rows_to_try_all(double coverage);

/// Finds the network that the options ask for. The rows of `bounding` serve for nothing but bounds,
/// and `total_risk` is shared among all the networks that might be put to them.
[[nodiscard]] Choice search(Ladder& ladder, const Workshop& workshop, const RealRows& bounding);

}  // namespace rankstream::compressing
