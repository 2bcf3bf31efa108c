#pragma once

#include <string>
#include <string_view>

#include "io/bytes.h"

namespace rankstream::io {

/// If `file` is gzip, bzip2, xz or zstd data, replaces it with all its members unpacked, and
/// returns that name. Data that is cut, corrupt or past the limits is refused.
std::string decompress(Bytes& file, std::string_view source);

}  // namespace rankstream::io
