#pragma once

#include <string_view>

#include "rankstream/tensor.h"

namespace rankstream::io {

/// Reads Tensor Toolbox's headed text (tensor, sptensor, matrix), or else FROSTT's lines of
/// coordinates from 1 with a value. Repeated coordinates add up; unlisted entries are `absent`.
[[nodiscard]] Tensor read_tns(std::string_view text, double absent, std::string_view source);

}  // namespace rankstream::io
