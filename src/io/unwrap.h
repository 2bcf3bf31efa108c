#pragma once

#include "io/bytes.h"

namespace rankstream::io {

/// Whether the bytes are an npy or IDX file.
[[nodiscard]] bool is_array(const Bytes& bytes);

/// `decompress`, and then refuses an empty file or a format that is not read here.
std::string unwrap(Bytes& bytes, std::string_view source);

}  // namespace rankstream::io
