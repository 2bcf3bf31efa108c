#pragma once

#include <string>

#include "formats/safetensors.h"
#include "rankstream/network.h"

namespace rankstream::network {

[[nodiscard]] Network from_file(formats::TensorFile file, const std::string& source);
[[nodiscard]] formats::TensorFile to_file(const Network& network);

}  // namespace rankstream::network
