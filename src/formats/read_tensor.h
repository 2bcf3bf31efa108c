#pragma once

#include <string>

#include "formats/bytes.h"
#include "rankstream/tensor.h"

namespace rankstream::formats {

/// What read_tensor does with the bytes of a file.
[[nodiscard]] Tensor parse_tensor(Bytes bytes, const ReadTensorOptions& options,
                                  const std::string& source);

}  // namespace rankstream::formats
