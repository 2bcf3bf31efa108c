#pragma once

#include <cstdint>

#include "core/matrix.h"

namespace rankstream::kernels {

// Rows are padded as a FloatMatrix pads them. A loss is the sum over the rows of weight * loss,
// with null `weights` meaning 1; it replaces the outputs with its gradient, and is NaN if any
// output is.

void softmax(View scores);

[[nodiscard]] double cross_entropy(View scores, const std::uint32_t* labels, const float* weights);

[[nodiscard]] double half_squared_error(View outputs, ConstView targets, const float* weights);

}  // namespace rankstream::kernels
