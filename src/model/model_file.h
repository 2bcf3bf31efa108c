#pragma once

#include <string>

#include "io/safetensors.h"
#include "rankstream/network.h"

namespace rankstream::model {

[[nodiscard]] Network from_file(io::TensorFile file, const std::string& source);
[[nodiscard]] io::TensorFile to_file(const Network& network);

}  // namespace rankstream::model
