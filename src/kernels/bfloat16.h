#pragma once

#include "kernels/product.h"

namespace rankstream::kernels {

/// Whether this processor multiplies bfloat16 itself. Elsewhere such products are slower than plain
/// ones.
[[nodiscard]] bool has_bfloat16();

/// c = epilogue(a b), or epilogue(a' b), with both factors rounded to the nearest bfloat16.
void multiply_bfloat16(ConstView a, bool transposed, ConstView b, View c, const Epilogue& epilogue);

}  // namespace rankstream::kernels
