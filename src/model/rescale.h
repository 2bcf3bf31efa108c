#pragma once

#include <vector>

#include "model/model.h"

namespace rankstream::model {

/// Layers that take raw numeric inputs and give raw targets: the scaling is worked into them.
[[nodiscard]] std::vector<Layer> absorb_scaling(const Model& network);

/// The reverse: layers that need the network's scaling around them to compute what `raw` do.
[[nodiscard]] std::vector<Layer> extract_scaling(std::vector<Layer> raw, const Model& network);

}  // namespace rankstream::model
