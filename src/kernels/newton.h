#pragma once

#include <cstddef>
#include <cstdint>

#include "core/matrix.h"
#include "kernels/loss.h"
#include "kernels/splits.h"

/// First and second derivatives of losses, for many rows side by side. A matrix here has a row for
/// each output and a column for each row of the data, whose number is a multiple of 16.
namespace rankstream::kernels {

struct Derivatives {
  View gradients;
  View curvatures;  ///< Of a softmax, the diagonal alone.
};

/// Classes are given as indicators. A target of NaN is masked. Two losses have a curvature that
/// only serves to size a Newton step. Tweedie's is midway between the second derivative and its
/// expectation. The pinball loss has an estimate of the density of the errors at 0, and its corner
/// is rounded a little.
void differentiate(const LossForm& form, ConstView scores, ConstView targets, const float* weights,
                   Derivatives out);

/// The rows that one tree is grown on.
struct Bag {
  double share = 1;  ///< About so many of the rows with any curvature are drawn.
  /// From 0, for equal chances, to 1, for chances in proportion to the size of the gradient.
  double focus = 0;
  std::uint64_t key = 0;
};

struct Drawn {
  std::size_t rows = 0;
  Terms total = 0;
  double unit = 0;  ///< A curvature of 1, in the units of the terms.
};

/// Draws rows, and lists them in `rows`. Their derivatives are divided by their chances, and then
/// rounded to terms whose sums cannot overflow.
[[nodiscard]] Drawn draw_rows(const float* gradients, const float* curvatures, const Bag& bag,
                              std::size_t count, std::uint32_t* rows, Terms* terms);

}  // namespace rankstream::kernels
