#pragma once

#include <string_view>

#include "io/json.h"
#include "model/network.h"

namespace rankstream::model {

/// Everything about a network but its tensors.
[[nodiscard]] io::Json describe(const Network::Contents& network);

/// The reverse. `network` has its layers already; whatever disagrees with them is refused.
void apply_description(const io::Json& metadata, Network::Contents& network);

[[nodiscard]] io::Json to_json(const Score& score);

}  // namespace rankstream::model
