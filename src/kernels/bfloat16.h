#pragma once

#include <cstdint>

#include "kernels/product.h"

namespace rankstream::kernels {

/// Whether this processor multiplies bfloat16 itself. Elsewhere such products are slower than plain
/// ones.
[[nodiscard]] bool has_bfloat16();

/// Rounds floats to their upper halves, and back.
void narrow_to_bfloat16(const float* values, std::size_t count, std::uint16_t* halves);
void widen_bfloat16(const std::uint16_t* halves, std::size_t count, float* values);

/// c = epilogue(a b), or epilogue(a' b), with both factors rounded to the nearest bfloat16.
void multiply_bfloat16(ConstView a, bool transposed, ConstView b, View c, const Epilogue& epilogue);

}  // namespace rankstream::kernels
