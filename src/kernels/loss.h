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

/// Cross-entropy with a sigmoid on each score, summed over the columns. Targets are 0 or 1.
[[nodiscard]] double logistic_loss(View scores, ConstView targets, const float* weights);

/// Half the Poisson deviance of counts whose means are the exponentials of the scores.
[[nodiscard]] double poisson_loss(View scores, ConstView targets, const float* weights);

}  // namespace rankstream::kernels
