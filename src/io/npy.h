#pragma once

#include <string>
#include <string_view>

#include "io/packed_array.h"
#include "rankstream/tensor.h"

namespace rankstream::io {

[[nodiscard]] inline bool is_npy(std::string_view bytes) { return bytes.starts_with("\x93NUMPY"); }

/// Versions 1 to 3, of any real type, in either order and either byte order.
/// With `texts`, also of the types 'U' and 'S', whose `item_bytes` are those of a whole text.
[[nodiscard]] PackedArray npy_layout(std::string_view file, std::string_view source,
                                     bool texts = false);
[[nodiscard]] std::string format_npy(const TensorView& tensor);

}  // namespace rankstream::io
