#pragma once

#include <string_view>

#include "rankstream/tensor.h"

namespace rankstream::io {

using AnyTensor = std::variant<Tensor, SparseTensor>;

/// Reads Tensor Toolbox's headed text (tensor, sptensor, matrix), or else FROSTT's lines of
/// coordinates from 1 with a value.
[[nodiscard]] AnyTensor read_tns(std::string_view text, std::string_view source);

/// Repeated coordinates add up, and unlisted entries are 0, or NaN if they are `unknown`.
[[nodiscard]] Tensor to_dense(const SparseTensor& sparse, bool unknown, std::string_view source);

}  // namespace rankstream::io
