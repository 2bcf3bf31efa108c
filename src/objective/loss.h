#pragma once

#include "core/names.h"
#include "kernels/loss.h"
#include "rankstream/loss.h"

/// The losses of regression, as a user chooses among them.
namespace rankstream {

RANKSTREAM_NAMES(LossKind, "squared", "absolute", "poisson", "gamma", "tweedie", "quantile");

namespace objective {

/// Refuses a parameter that is out of its range.
void require_valid(const Loss& loss);

[[nodiscard]] kernels::LossForm form_of(const Loss& loss);

/// Whether the loss is defined for this target.
[[nodiscard]] bool admits(const Loss& loss, double target);

/// The unit deviance, which is 0 for the right answer. For the other losses it is the squared
/// error, the absolute error or the pinball loss. NaN if the loss does not admit the target.
[[nodiscard]] double deviance(const Loss& loss, double target, double answer);

}  // namespace objective
}  // namespace rankstream
