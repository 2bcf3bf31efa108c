#pragma once

#include <cstddef>
#include <span>

#include "rankstream/array.h"

namespace rankstream::kernels {

// These kernels read rows of users' arrays, so they touch exactly `count` elements.

/// Per-column constants for float(x - offset) * factor, where `fill` stands in for a NaN. The
/// difference is taken in double precision, so a timestamp keeps its seconds until its mean is off.
struct Affine {
  const double* fill;
  const double* offset;
  const float* factor;
  /// The same two arrays, if floats hold them exactly. Bytes and floats then need no doubles.
  const float* narrow_fill = nullptr;
  const float* narrow_offset = nullptr;
};

void scale_cells(ArrayView::Pointer cells, std::size_t count, const Affine& affine, float* out);

/// Per-column running totals over the cells that are not NaN, with y = x - shift.
struct Totals {
  const double* shift;
  double* weight;
  double* sum;      ///< Of weight * y.
  double* squares;  ///< Of weight * y^2.
  double* lowest;
  double* highest;
  double* fraction;  ///< The largest |x (x - 1)|, which is 0 for a column of zeros and ones.
};

struct WeightedRow {
  ArrayView::Pointer cells;
  double weight;
};

/// Adds rows of one type. Several at a time spare most of the traffic to the totals.
void add_cells(std::span<const WeightedRow> rows, std::size_t count, const Totals& totals);

[[nodiscard]] float squared_length(const float* values, std::size_t count);

}  // namespace rankstream::kernels
