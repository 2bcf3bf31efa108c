#pragma once

#include <cstdint>
#include <span>

#include "kernels/product.h"

namespace rankstream::kernels {

/// Whether this processor multiplies 16-bit integers sooner than floats.
[[nodiscard]] bool has_integer_products();

/// c = epilogue(a b), or epilogue(a' b). Each row of the left factor and each column of `b` is
/// rounded to whole multiples of 1/32,000 of its length, and the sums are exact.
void multiply_int16(ConstView a, bool transposed, ConstView b, View c, const Epilogue& epilogue);

/// Whether it multiplies bytes sooner still.
[[nodiscard]] bool has_byte_products();

/// Each column rounded to whole multiples of 1/127 of its largest entry.
[[nodiscard]] FloatMatrix round_to_bytes(ConstView values);

/// A matrix rounded to 16-bit integers, with a scale for each column, to multiply rows of bytes by.
/// The sums are exact, so a product errs by about 2^-16 of the column's largest term for each term.
/// One that `round_to_bytes` would leave as it is takes 8 bits, where that is quicker.
struct IntegerMatrix {
  explicit IntegerMatrix(ConstView values);

  /// `row` times the matrix as it was rounded.
  [[nodiscard]] FloatMatrix times(std::span<const double> row) const;
  /// Writes a row of bytes in the form that `multiply_bytes` takes: a float for each of `words`.
  void pack(std::span<const std::uint8_t> row, float* out) const;

  std::size_t per_word = 2;
  FloatMatrix words;   ///< Each float holds the bits of the entries of so many neighbouring rows.
  FloatMatrix scales;  ///< One row.
};

/// c = a b + bias, where the rows of `a` are packed for `b`.
void multiply_bytes(ConstView a, const IntegerMatrix& b, const float* bias, View c);

}  // namespace rankstream::kernels
