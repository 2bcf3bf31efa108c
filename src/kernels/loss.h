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

/// A loss, as the kernels know it. Under softmax and sigmoid it is cross-entropy. Under exp it is
/// half the deviance of a Tweedie distribution. Else it is half the squared error, or the pinball
/// loss if there is a quantile.
struct LossForm {
  Activation link = Activation::identity;
  float power = 1;  ///< 1 is Poisson's distribution, and 2 the gamma distribution.
  float quantile = 0;
  float scale = 1;  ///< A factor on the deviance.
};

/// Beyond this size, a score under exp has the loss's slope and curvature at this size.
inline constexpr float largest_exponent = 30;

/// Summed over the columns, for any link but softmax. A target of NaN is masked: it adds nothing to
/// the loss or the gradient.
[[nodiscard]] double entrywise_loss(const LossForm& form, View scores, ConstView targets,
                                    const float* weights);

}  // namespace rankstream::kernels
