#pragma once

#include "model/network.h"
#include "rankstream/tensor.h"

/// A network of numeric inputs in double precision, with its preprocessing and its outputs' units.
namespace rankstream::model {

[[nodiscard]] double activate(Activation activation, double x);

/// A row of outputs for each row of inputs.
[[nodiscard]] Matrix evaluate_exactly(const Network::Contents& network, Matrix inputs);

}  // namespace rankstream::model
