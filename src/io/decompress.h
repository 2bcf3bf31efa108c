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

/// Refuses an empty file, or one that is neither text, an array nor safetensors by its start.
void refuse_foreign(const Bytes& bytes, std::string_view source);

/// `decompress`, and then `refuse_foreign`.
std::string unwrap(Bytes& bytes, std::string_view source);

}  // namespace rankstream::io
