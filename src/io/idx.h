#pragma once

#include <string_view>

#include "io/packed_array.h"

namespace rankstream::io {

[[nodiscard]] bool is_idx(std::string_view bytes);

/// The format of the MNIST files.
[[nodiscard]] PackedArray idx_layout(std::string_view file, std::string_view source);

}  // namespace rankstream::io
