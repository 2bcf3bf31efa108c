// A word holds two 16-bit numbers, so their products run on the tiles of the plain ones at half the
// depth. Term k is paired with term k + ceil(depth / 2), which takes no shuffle in either factor.
// Highway includes this once per target.
#if defined(RANKSTREAM_KERNELS_PAIRS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RANKSTREAM_KERNELS_PAIRS_INL_H
#undef RANKSTREAM_KERNELS_PAIRS_INL_H
#else
#define RANKSTREAM_KERNELS_PAIRS_INL_H
#endif

#include "kernels/terms-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rankstream::kernels::HWY_NAMESPACE {

// Calls action(d, j) for vectors that cover exactly `count` floats: the last may overlap the one
// before it.
template <class D = Floats, class Action>
HWY_INLINE void in_vectors(std::size_t count, const Action& action) {
  constexpr std::size_t size = hn::MaxLanes(D());
  if constexpr (size > 1) {
    if (count < size) {
      in_vectors<hn::CappedTag<float, (size > 4 ? 4 : 1)>>(count, action);
      return;
    }
  }
  for (std::size_t next = 0; next < count; next += size) action(D(), std::min(next, count - size));
}

// round(d, x, j) gives the words whose upper halves stand for the floats x at place j. Without
// `high`, the upper halves of `out` are zero.
template <class Round>
HWY_INLINE void pair_runs(const float* low, const float* high, std::size_t count, Round round,
                          float* out) {
  in_vectors(count, [&](auto d, std::size_t j) HWY_ATTR {
    const hn::RebindToUnsigned<decltype(d)> u;
    auto words = hn::ShiftRight<16>(round(d, hn::LoadU(d, low + j), j));
    if (high != nullptr)
      words = hn::OrAnd(words, round(d, hn::LoadU(d, high + j), j), hn::Set(u, upper_half));
    hn::StoreU(hn::BitCast(d, words), d, out + j);
  });
}

// The rows lie close together, whatever shapes the scratch held before.
inline View room_for(FloatMatrix& scratch, std::size_t rows, std::size_t columns) {
  const std::size_t stride = FloatMatrix::stride_for(columns);
  if (scratch.storage().size() < rows * stride) scratch = FloatMatrix::for_overwrite(rows, columns);
  return {scratch.view().data, rows, columns, stride};
}

template <class Round>
ConstView pair_rows(ConstView m, Round round, FloatMatrix& scratch) {
  const View out = room_for(scratch, divide_up(m.rows, 2), m.columns);
  for (std::size_t k = 0; k < out.rows; ++k) {
    const float* high = k + out.rows < m.rows ? m.row(k + out.rows) : nullptr;
    pair_runs(m.row(k), high, m.columns, round, out.row(k));
  }
  return out;
}

// `round_of(i)` rounds row i.
template <class RoundOf>
ConstView pair_columns(ConstView m, const RoundOf& round_of, FloatMatrix& scratch) {
  const View out = room_for(scratch, m.rows, divide_up(m.columns, 2));
  const std::size_t pairs = m.columns / 2;
  for (std::size_t i = 0; i < m.rows; ++i) {
    pair_runs(m.row(i), m.row(i) + out.columns, pairs, round_of(i), out.row(i));
    pair_runs(m.row(i) + pairs, nullptr, out.columns - pairs, round_of(i), out.row(i) + pairs);
  }
  return out;
}

}  // namespace rankstream::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
