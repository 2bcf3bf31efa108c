#include "kernels/sparse.h"

#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/sparse.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rankstream::kernels::HWY_NAMESPACE {
namespace {

// A word of flags for 64 cells, so that the loop over those that are set seldom starts.
template <class T>
void find_typed(const T* cells, std::size_t count, std::vector<std::uint32_t>& places) {
  const hn::CappedTag<T, 64> d;
  std::size_t first = 0;
  for (; first + 64 <= count; first += 64) {
    std::uint64_t flags = 0;
    for (std::size_t j = 0; j < 64; j += hn::Lanes(d)) {
      std::uint8_t bits[8] = {};
      hn::StoreMaskBits(d, hn::Not(hn::Eq(hn::LoadU(d, cells + first + j), hn::Zero(d))), bits);
      flags |= std::bit_cast<std::uint64_t>(bits) << j;
    }
    for (; flags != 0; flags &= flags - 1)
      places.push_back(static_cast<std::uint32_t>(first) + std::countr_zero(flags));
  }
  for (; first < count; ++first) {
    if (cells[first] != 0) places.push_back(static_cast<std::uint32_t>(first));
  }
}

void find_nonzero(ArrayView::Pointer cells, std::size_t count, std::vector<std::uint32_t>& places) {
  if (const auto* bytes = std::get_if<const std::uint8_t*>(&cells)) {
    find_typed(*bytes, count, places);
  } else if (const auto* floats = std::get_if<const float*>(&cells)) {
    find_typed(*floats, count, places);
  } else {
    find_typed(std::get<const double*>(cells), count, places);
  }
}

// Columns from `column` on, as many at a time as the registers hold. Returns their squares.
template <std::size_t Vectors = 8>
HWY_INLINE Vector combine_from(std::span<const Entry> entries, ConstView m, std::size_t column,
                               float* out) {
  const Floats d;
  Vector squares = hn::Zero(d);
  for (; column + (Vectors - 1) * lanes < m.columns; column += Vectors * lanes) {
    Vector sums[Vectors];
    for (Vector& sum : sums) sum = hn::Zero(d);
    for (const auto& [index, value] : entries) {
      const float* row = m.row(index) + column;
      for (std::size_t j = 0; j < Vectors; ++j)
        sums[j] = hn::MulAdd(constant(value), hn::LoadU(d, row + j * lanes), sums[j]);
    }
    for (std::size_t j = 0; j < Vectors; ++j) {
      hn::StoreU(sums[j], d, out + column + j * lanes);
      squares = hn::MulAdd(sums[j], sums[j], squares);
    }
  }
  if constexpr (Vectors > 1) {
    if (column < m.columns)
      squares = hn::Add(squares, combine_from<Vectors - 1>(entries, m, column, out));
  }
  return squares;
}

float combine_rows(std::span<const Entry> entries, ConstView m, float* out) {
  return hn::GetLane(hn::SumOfLanes(Floats(), combine_from(entries, m, 0, out)));
}

void blend_row(float keep, float* row, float weight, const float* other, std::size_t columns) {
  const Floats d;
  for (std::size_t j = 0; j < columns; j += lanes) {
    const Vector kept = hn::Mul(constant(keep), hn::LoadU(d, row + j));
    hn::StoreU(hn::MulAdd(constant(weight), hn::LoadU(d, other + j), kept), d, row + j);
  }
}

}  // namespace
}  // namespace rankstream::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rankstream::kernels {

HWY_EXPORT(find_nonzero);
HWY_EXPORT(combine_rows);
HWY_EXPORT(blend_row);

void find_nonzero(ArrayView::Pointer cells, std::size_t count, std::vector<std::uint32_t>& places) {
  places.clear();
  HWY_DYNAMIC_DISPATCH(find_nonzero)(cells, count, places);
}

float combine_rows(std::span<const Entry> entries, ConstView m, float* out) {
  return HWY_DYNAMIC_DISPATCH(combine_rows)(entries, m, out);
}

void blend_row(float keep, float* row, float weight, const float* other, std::size_t columns) {
  HWY_DYNAMIC_DISPATCH(blend_row)(keep, row, weight, other, columns);
}

}  // namespace rankstream::kernels
#endif
