#pragma once

#include <cstdint>

#include "core/matrix.h"
#include "core/rows.h"

namespace rankstream::kernels {

/// How 16 bits stand for a float.
enum class HalfFormat {
  bfloat16,  ///< Errs by at most 0.4%, at any size.
  float16,   ///< Errs by at most 0.05% or 3e-8, but stops at 65,504.
};

/// Rows of 16-bit numbers, padded to `vector_floats` of them.
struct Halves {
  BasicView<std::uint16_t> bits = {};
  HalfFormat format = HalfFormat::bfloat16;
};

/// Rounds padded rows into those of `out` from `first_row` on.
void narrow(ConstView values, const Halves& out, std::size_t first_row);

/// Sets padded rows to the chosen ones of `halves`.
void widen(const Halves& halves, Rows rows, View out);

}  // namespace rankstream::kernels
