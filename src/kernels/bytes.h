#pragma once

#include <cstdint>
#include <span>

#include "core/matrix.h"

namespace rankstream::kernels {

/// Whether this processor multiplies 16-bit integers sooner than floats.
[[nodiscard]] bool has_integer_products();

/// A matrix rounded to 16-bit integers, with a scale for each column, to multiply rows of bytes by.
/// The sums are exact, so a product errs by about 2^-16 of the column's largest term for each term.
struct IntegerMatrix {
  explicit IntegerMatrix(ConstView values);

  /// `row` times the matrix as it was rounded.
  [[nodiscard]] FloatMatrix times(std::span<const double> row) const;

  FloatMatrix pairs;  ///< Each float holds the bits of an even row's entry and of the one below it.
  FloatMatrix scales;  ///< One row.
};

/// Writes `count` bytes as pairs of 16-bit integers, the form that `multiply_bytes` takes.
void widen_bytes(const std::uint8_t* bytes, std::size_t count, float* pairs);

/// c = a b + bias, where the rows of `a` are from `widen_bytes`.
void multiply_bytes(ConstView a, const IntegerMatrix& b, const float* bias, View c);

}  // namespace rankstream::kernels
