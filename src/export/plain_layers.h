#pragma once

#include <string>
#include <vector>

#include "model/model.h"

namespace rankstream::exporting {

/// A model as dense layers alone, on rows without gaps, for an optimiser.
struct PlainLayers {
  std::vector<Layer> layers = {};
  std::vector<std::string> inputs = {};
  std::vector<spec::Extent> ranges = {};  ///< Of the inputs; empty if they are not known.
  const char* output = "prediction";
};

/// Refuses a model that has no such form. A compressed one gets a first layer with a ReLU for each
/// knot. Its text columns become indicators, and the parts of a date inputs of their own.
[[nodiscard]] PlainLayers plain_layers(const model::Model& model);

}  // namespace rankstream::exporting
