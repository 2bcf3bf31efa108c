#pragma once

#include <string>

#include "io/bytes.h"
#include "rankstream/tensor.h"

namespace rankstream::io {

/// What read_tensor does with the bytes of a file.
[[nodiscard]] Tensor parse_tensor(Bytes bytes, const ReadTensorOptions& options,
                                  const std::string& source);

}  // namespace rankstream::io
