#pragma once

#include <vector>

#include "network/network.h"

namespace rankstream::network {

/// Layers that take raw numeric inputs and give raw targets: the scaling is worked into them.
[[nodiscard]] std::vector<Layer> absorb_scaling(const Network::Contents& network);

/// The reverse: layers that need `preprocessing` around them to compute what `raw` do.
[[nodiscard]] std::vector<Layer> extract_scaling(std::vector<Layer> raw,
                                                 const data::Preprocessing& preprocessing);

}  // namespace rankstream::network
