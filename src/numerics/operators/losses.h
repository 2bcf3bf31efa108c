#pragma once

#include "model/parameters.h"
#include "rankstream/operator.h"

namespace rankstream::operators {

/// `term` plus l2 ||x||^2 / 2.
[[nodiscard]] Term with_l2(Term term, double l2);

/// A row [W1 | b1 | W2'] for each unit of the first layer, and b2 at the end of one more row. Later
/// layers are left out.
[[nodiscard]] Matrix as_matrix(const model::Parameters& parameters);

}  // namespace rankstream::operators
