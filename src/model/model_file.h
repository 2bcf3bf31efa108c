#pragma once

#include <string>

#include "io/json.h"
#include "io/safetensors.h"
#include "model/network.h"

namespace rankstream::model {

[[nodiscard]] Network from_file(io::TensorFile file, const std::string& source);
[[nodiscard]] io::TensorFile to_file(const Network& network);

/// Everything about a network but its tensors.
[[nodiscard]] io::Json describe(const Network::Contents& network);

/// The reverse. `network` has its layers already; whatever disagrees with them is refused.
void apply_description(const io::Json& metadata, Network::Contents& network);

[[nodiscard]] io::Json to_json(const Score& score);

}  // namespace rankstream::model
