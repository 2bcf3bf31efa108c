#pragma once

#include "model/model.h"

/// A network of numeric inputs in double precision, with its preprocessing and its outputs' units.
namespace rankstream::model {

[[nodiscard]] double activate(Activation activation, double x);

/// A row of outputs for each row of inputs.
[[nodiscard]] Matrix evaluate_exactly(const Model& network, Matrix inputs);

/// The same, but an approximation that is a polyline is interpolated on its domain. A sum of ReLUs
/// rounds to the size of its largest term, which can be far above its value.
[[nodiscard]] Matrix evaluate_closely(const Model& network, Matrix inputs);

}  // namespace rankstream::model
