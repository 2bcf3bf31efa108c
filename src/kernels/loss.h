#pragma once

#include <cstdint>

#include "core/matrix.h"
#include "rankstream/activation.h"

namespace rankstream::kernels {

// Rows are padded as a FloatMatrix pads them. A loss is the sum over the rows of weight * loss,
// with null `weights` meaning 1; it replaces the outputs with its gradient, and is NaN if any
// output is.

void softmax(View scores);

[[nodiscard]] double cross_entropy(View scores, const std::uint32_t* labels, const float* weights);

/// Summed over the columns. For a sigmoid `output`, cross-entropy with targets of 0 or 1. For exp,
/// half the Poisson deviance of counts. Else half the squared error. A target of NaN is masked: it
/// adds nothing to the loss or the gradient.
[[nodiscard]] double entrywise_loss(Activation output, View scores, ConstView targets,
                                    const float* weights);

}  // namespace rankstream::kernels
