#pragma once

#include <string_view>

#include "io/bytes.h"

namespace rankstream::io {

[[nodiscard]] inline bool is_gzip(std::string_view bytes) { return bytes.starts_with("\x1F\x8B"); }

/// Unpacks every member. Data that is cut, corrupt or past the limits is refused.
[[nodiscard]] Bytes gunzip(const Bytes& file, std::string_view source);

}  // namespace rankstream::io
