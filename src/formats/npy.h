#pragma once

#include <string>
#include <string_view>

#include "formats/bytes.h"
#include "formats/table.h"

namespace rankstream::formats {

[[nodiscard]] inline bool is_npy(std::string_view bytes) { return bytes.starts_with("\x93NUMPY"); }

/// Versions 1 to 3, of any real type, in either order and either byte order.
[[nodiscard]] Table read_npy(Bytes bytes, const std::string& source);

}  // namespace rankstream::formats
