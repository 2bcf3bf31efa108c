#include "kernels/sparse.h"

#include <algorithm>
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

void combine_rows(std::span<const Entry> entries, ConstView m, float* out) {
  combine_from(entries, m, 0, out);
}

// A feature's weights are seldom in any cache, so those of a later one are asked for meanwhile.
constexpr std::size_t lookahead = 8;

template <std::size_t Vectors = 8>
HWY_INLINE void spread_from(std::span<const Entry> entries, float factor, const float* row,
                            View sums, std::size_t column) {
  const Floats d;
  for (; column + (Vectors - 1) * lanes < sums.columns; column += Vectors * lanes) {
    Vector terms[Vectors];
    for (std::size_t j = 0; j < Vectors; ++j) terms[j] = hn::LoadU(d, row + column + j * lanes);
    for (const auto& [index, value] : entries) {
      float* out = sums.row(index) + column;
      const Vector scale = constant(factor * value);
      for (std::size_t j = 0; j < Vectors; ++j)
        hn::StoreU(hn::MulAdd(scale, terms[j], hn::LoadU(d, out + j * lanes)), d, out + j * lanes);
    }
  }
  if constexpr (Vectors > 1) {
    if (column < sums.columns) spread_from<Vectors - 1>(entries, factor, row, sums, column);
  }
}

void spread_features(FeatureEntries batch, const float* factors, ConstView weights, View sums) {
  const std::size_t count = batch.features.size();
  for (std::size_t k = 0; k < count; ++k) {
    const float* later = weights.row(batch.features[std::min(k + lookahead, count - 1)]);
    for (std::size_t j = 0; j < weights.columns; j += vector_floats) __builtin_prefetch(later + j);
    spread_from(batch.of(k), factors[k], weights.row(batch.features[k]), sums, 0);
  }
}

void gather_gradients(FeatureEntries batch, std::size_t first, ConstView deltas, ConstView weights,
                      View gradients, FeatureLanes& gradient_squares,
                      FeatureLanes& weight_squares) {
  const Floats d;
  const std::size_t last = batch.features.size() - 1;
  for (std::size_t i = 0, k = first; i < gradients.rows; ++i, ++k) {
    const float* later = weights.row(batch.features[std::min(k + lookahead, last)]);
    for (std::size_t j = 0; j < weights.columns; j += vector_floats) __builtin_prefetch(later + j);
    const Vector gradient = combine_from(batch.of(k), deltas, 0, gradients.row(i));
    const float* row = weights.row(batch.features[k]);
    Vector own = hn::Zero(d);
    for (std::size_t j = 0; j < weights.columns; j += lanes)
      own = hn::MulAdd(hn::LoadU(d, row + j), hn::LoadU(d, row + j), own);
    gradient_squares[i] = hn::GetLane(hn::SumOfLanes(d, gradient));
    weight_squares[i] = hn::GetLane(hn::SumOfLanes(d, own));
  }
}

void exponentiate_all(std::span<float> values) {
  const Floats d;
  for (std::size_t j = 0; j < values.size(); j += lanes)
    hn::StoreU(exp_of_negative(hn::LoadU(d, &values[j])), d, &values[j]);
}

void add_rows(ConstView a, ConstView b, View out) {
  const Floats d;
  for (std::size_t i = 0; i < out.rows; ++i) {
    for (std::size_t j = 0; j < out.columns; j += lanes)
      hn::StoreU(hn::Add(hn::LoadU(d, &a(i, j)), hn::LoadU(d, &b(i, j))), d, &out(i, j));
  }
}

void blend_row(float keep, float* row, float weight, const float* other, std::size_t columns) {
  const Floats d;
  for (std::size_t j = 0; j < columns; j += lanes) {
    const Vector kept = hn::Mul(constant(keep), hn::LoadU(d, row + j));
    hn::StoreU(hn::MulAdd(constant(weight), hn::LoadU(d, other + j), kept), d, row + j);
  }
}

void step_rows(std::span<const std::uint32_t> features, const FeatureLanes& keep,
               const FeatureLanes& rate, ConstView gradients, View weights) {
  for (std::size_t k = 0; k < features.size(); ++k)
    blend_row(keep[k], weights.row(features[k]), rate[k], gradients.row(k), weights.columns);
}

}  // namespace
}  // namespace rankstream::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rankstream::kernels {

HWY_EXPORT(find_nonzero);
HWY_EXPORT(combine_rows);
HWY_EXPORT(spread_features);
HWY_EXPORT(gather_gradients);
HWY_EXPORT(step_rows);
HWY_EXPORT(exponentiate_all);
HWY_EXPORT(add_rows);
HWY_EXPORT(blend_row);

void find_nonzero(ArrayView::Pointer cells, std::size_t count, std::vector<std::uint32_t>& places) {
  places.clear();
  HWY_DYNAMIC_DISPATCH(find_nonzero)(cells, count, places);
}

void combine_rows(std::span<const Entry> entries, ConstView m, float* out) {
  HWY_DYNAMIC_DISPATCH(combine_rows)(entries, m, out);
}

void spread_features(FeatureEntries batch, const float* factors, ConstView weights, View sums) {
  HWY_DYNAMIC_DISPATCH(spread_features)(batch, factors, weights, sums);
}

void gather_gradients(FeatureEntries batch, std::size_t first, ConstView deltas, ConstView weights,
                      View gradients, FeatureLanes& gradient_squares,
                      FeatureLanes& weight_squares) {
  HWY_DYNAMIC_DISPATCH(gather_gradients)
  (batch, first, deltas, weights, gradients, gradient_squares, weight_squares);
}

void step_rows(std::span<const std::uint32_t> features, const FeatureLanes& keep,
               const FeatureLanes& rate, ConstView gradients, View weights) {
  HWY_DYNAMIC_DISPATCH(step_rows)(features, keep, rate, gradients, weights);
}

void exponentiate(std::span<float> values) { HWY_DYNAMIC_DISPATCH(exponentiate_all)(values); }

void add_rows(ConstView a, ConstView b, View out) { HWY_DYNAMIC_DISPATCH(add_rows)(a, b, out); }

void blend_row(float keep, float* row, float weight, const float* other, std::size_t columns) {
  HWY_DYNAMIC_DISPATCH(blend_row)(keep, row, weight, other, columns);
}

}  // namespace rankstream::kernels
#endif
