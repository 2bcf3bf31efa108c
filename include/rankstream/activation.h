#pragma once

namespace rankstream {

/// What a layer applies to its sums. Hidden layers are trained with relu, tanh, sigmoid or gelu.
enum class Activation {
  identity,
  relu,
  tanh,
  sigmoid,
  gelu,  ///< x * Phi(x), with Phi the normal distribution function.
  softmax,
  exp,
  threshold,  ///< 1 above 0, else -1.
};

}  // namespace rankstream
