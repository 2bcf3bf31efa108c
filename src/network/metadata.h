#pragma once

#include <string_view>

#include "formats/json.h"
#include "network/network.h"

namespace rankstream::network {

/// Everything about a network but its tensors.
[[nodiscard]] formats::Json describe(const Network::Contents& network);

/// The reverse. `network` has its layers already; whatever disagrees with them is refused.
void apply_description(const formats::Json& metadata, Network::Contents& network);

[[nodiscard]] formats::Json to_json(const Score& score);

}  // namespace rankstream::network
