#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/matrix.h"
#include "rankstream/array.h"

namespace rankstream::kernels {

/// A number that is not zero, and the row of some matrix that it multiplies.
struct Entry {
  std::uint32_t index;
  float value;
};

/// Sets `places` to those of the first `count` cells that are not zero. NaN is not zero.
void find_nonzero(ArrayView::Pointer cells, std::size_t count, std::vector<std::uint32_t>& places);

/// out = the sum of value * (row `index` of `m`), on padded rows. Returns its squared length.
float combine_rows(std::span<const Entry> entries, ConstView m, float* out);

/// row = keep * row + weight * other, on padded rows.
void blend_row(float keep, float* row, float weight, const float* other, std::size_t columns);

}  // namespace rankstream::kernels
