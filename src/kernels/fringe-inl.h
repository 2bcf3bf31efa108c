// A product's fringe: up to four columns past its last whole vector, as 100 units leave. In a tile
// they would take 16 lanes. Here the lanes run along the depth or down the rows instead.
// Highway includes this once per target.
#if defined(RANKSTREAM_KERNELS_FRINGE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RANKSTREAM_KERNELS_FRINGE_INL_H
#undef RANKSTREAM_KERNELS_FRINGE_INL_H
#else
#define RANKSTREAM_KERNELS_FRINGE_INL_H
#endif

#include "kernels/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rankstream::kernels::HWY_NAMESPACE {

#if HWY_TARGET == HWY_AVX3

inline constexpr std::size_t fringe_width = 4;
inline constexpr std::size_t deepest_fringe = 2048;
using Quad = hn::Full128<float>;

// Whether a row of `c` is computed this way must not depend on the other rows.
inline bool has_fringe(const Operands& in) {
  const std::size_t depth = in.b.rows;
  return (in.c.columns - 1) % lanes < fringe_width && depth >= 32 &&
         (in.depth_step == 1 ? depth <= deepest_fringe
                             : in.row_step == 1 && in.c.rows >= 2 * lanes);
}

// Four rows of four floats each, column by column.
HWY_INLINE void interleave(const float* first, std::size_t stride, float* out) {
  const Quad q;
  hn::StoreInterleaved4(hn::LoadU(q, first), hn::LoadU(q, first + stride),
                        hn::LoadU(q, first + 2 * stride), hn::LoadU(q, first + 3 * stride), q, out);
}

// Writes `count` rows from `row` on, whose sums are given in fours.
inline void finish_fringe(const float* sums, View c, const Epilogue last, std::size_t row,
                          std::size_t count) {
  const Floats d;
  const std::size_t column = c.columns / lanes * lanes;
  const Vector bias = last.bias != nullptr ? hn::LoadU(d, last.bias + column) : hn::Zero(d);
  for (std::size_t i = row; i < row + count; ++i, sums += fringe_width) {
    Vector x =
        hn::Add(bias, hn::IfThenElseZero(hn::FirstN(d, fringe_width), hn::LoadDup128(d, sums)));
    if (last.addend.data != nullptr)
      x = hn::MulAdd(constant(last.addend_scale), hn::LoadU(d, &last.addend(i, column)), x);
    if (last.finish == Finish::relu) {
      x = relu(x);
    } else if (last.finish != Finish::none) {
      const Vector factor = hn::LoadU(d, &last.factor(i, column));
      x = last.finish == Finish::gate ? gate(x, factor) : hn::Mul(x, factor);
    }
    hn::StoreU(x, d, &c(i, column));
  }
}

// For a b. A vector holds four terms of each of a row's four sums.
inline void fringe_along_depth(const Operands& in, const Epilogue& last) {
  const Floats d;
  const std::size_t depth = in.b.rows;
  const std::size_t quads = divide_up(depth, 4);
  const float* b = in.b.data + in.c.columns / lanes * lanes;
  // The last four terms end with the row, so those that they repeat are zeroed.
  const auto start = [&](std::size_t quad) { return std::min(4 * quad, depth - 4); };
  HWY_ALIGN float packed[fringe_width * deepest_fringe];
  for (std::size_t quad = 0; quad < quads; ++quad)
    interleave(b + start(quad) * in.b.stride, in.b.stride, packed + quad * lanes);
  for (std::size_t j = 0; j < fringe_width; ++j)
    std::fill_n(packed + (quads - 1) * lanes + 4 * j, 4 * quads - depth, 0.0F);

  constexpr std::size_t height = 8;
  for (std::size_t row = 0; row < in.c.rows; row += height) {
    const float* a[height];
    Vector sums[height];
#pragma GCC unroll 8
    for (std::size_t i = 0; i < height; ++i) {
      a[i] = in.a + std::min(row + i, in.c.rows - 1) * in.row_step;
      sums[i] = hn::Zero(d);
    }
    for (std::size_t quad = 0; quad < quads; ++quad) {
      const Vector terms = hn::Load(d, packed + quad * lanes);
#pragma GCC unroll 8
      for (std::size_t i = 0; i < height; ++i)
        sums[i] = hn::MulAdd(hn::LoadDup128(d, a[i] + start(quad)), terms, sums[i]);
    }
    const auto add = [](Vector x, Vector y) HWY_ATTR { return hn::Add(x, y); };
    HWY_ALIGN float totals[fringe_width * height];
    hn::Store(fold(fold(sums[0], sums[1], add), fold(sums[2], sums[3], add), add), d, totals);
    hn::Store(fold(fold(sums[4], sums[5], add), fold(sums[6], sums[7], add), add), d,
              totals + lanes);
    finish_fringe(totals, in.c, last, row, std::min(height, in.c.rows - row));
  }
}

// For a' b, as the transpose of b' a. The last vector of `a` ends with its row, so may overlap.
inline void fringe_down_rows(const Operands& in, const Epilogue& last) {
  constexpr std::size_t most = FloatTerms::widest * lanes;
  const float* b = in.b.data + in.c.columns / lanes * lanes;
  HWY_ALIGN float turned[fringe_width * most];
  HWY_ALIGN float totals[fringe_width * most];
  for (std::size_t row = 0; row < in.c.rows;) {
    const std::size_t first = std::min(row, in.c.rows - lanes);
    const std::size_t count = std::min(most, (in.c.rows - first) / lanes * lanes);
    strips<FloatTerms>({b,
                        1,
                        in.b.stride,
                        {in.a + first, in.b.rows, count, in.depth_step},
                        {turned, fringe_width, count, most}},
                       {}, count / lanes);
    for (std::size_t i = 0; i < count; i += 4)
      interleave(turned + i, most, totals + fringe_width * i);
    finish_fringe(totals + fringe_width * (row - first), in.c, last, row, first + count - row);
    row = first + count;
  }
}

/// Computes the fringe, if there is one and that pays. Returns whether it did.
inline bool take_fringe(const Operands& in, const Epilogue& last) {
  if (!has_fringe(in)) return false;
  (in.depth_step == 1 ? fringe_along_depth : fringe_down_rows)(in, last);
  return true;
}

#else

// Narrower vectors waste too little.
inline bool take_fringe(const Operands& /*in*/, const Epilogue& /*last*/) { return false; }

#endif

}  // namespace rankstream::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
