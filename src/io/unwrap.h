#pragma once

#include "io/bytes.h"

namespace rankstream::io {

/// Whether the bytes are an npy or IDX file.
[[nodiscard]] bool is_array(const Bytes& bytes);

/// Unpacks gzip, and says whether it did. Refuses an empty file, and formats that are not read
/// here.
bool unwrap(Bytes& bytes, std::string_view source);

}  // namespace rankstream::io
