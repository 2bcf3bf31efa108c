#pragma once

#include <vector>

#include "model/network.h"

namespace rankstream::model {

/// Layers that take raw numeric inputs and give raw targets: the scaling is worked into them.
[[nodiscard]] std::vector<Layer> absorb_scaling(const Network::Contents& network);

/// The reverse: layers that need `preprocessing` around them to compute what `raw` do.
[[nodiscard]] std::vector<Layer> extract_scaling(std::vector<Layer> raw,
                                                 const features::Preprocessing& preprocessing);

}  // namespace rankstream::model
