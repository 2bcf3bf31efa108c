#pragma once

#include <string>
#include <string_view>

#include "io/bytes.h"

namespace rankstream::io {

/// If `file` is gzip, bzip2, xz or zstd data, replaces it with all its members unpacked, and
/// returns that name. Data that is cut, corrupt or past the limits is refused.
std::string decompress(Bytes& file, std::string_view source);

/// Whether the bytes are an npy or IDX file.
[[nodiscard]] bool is_array(const Bytes& bytes);

/// `decompress`, and then refuses an empty file or a format that is not read here.
std::string unwrap(Bytes& bytes, std::string_view source);

}  // namespace rankstream::io
