#pragma once

#include "core/matrix.h"
#include "rankstream/activation.h"

namespace rankstream::kernels {

/// Applies `activation` in place to padded rows. For tanh, sigmoid and gelu the derivatives go to
/// `slopes`, if given. Over all floats the error is below 1e-6 * max(1, |result|), and NaN stays.
void activate(Activation activation, View values, View slopes = {});

}  // namespace rankstream::kernels
