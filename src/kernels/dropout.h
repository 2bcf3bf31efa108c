#pragma once

#include <cstdint>

#include "core/matrix.h"

namespace rankstream::kernels {

/// Sets about the share `rate` of the values in padded rows to zero, and divides the others by
/// 1 - rate. Which ones follows from the column and the row's key alone. The `slopes` of the
/// activation get the same factors. After a ReLU they are not read, only written.
void drop_out(View values, View slopes, bool after_relu, const std::uint32_t* keys, float rate);

}  // namespace rankstream::kernels
