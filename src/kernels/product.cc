#include "kernels/product.h"

#include "kernels/bfloat16.h"
#include "kernels/integers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/product.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/fringe-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rankstream::kernels::HWY_NAMESPACE {
namespace {

void product(const float* a, std::size_t row_step, std::size_t depth_step, ConstView b, View c,
             const Epilogue& last) {
  if (c.rows == 0) return;
  const Operands in{a, row_step, depth_step, b, c};
  strips<FloatTerms>(in, last,
                     take_fringe(in, last) ? c.columns / lanes : divide_up(c.columns, lanes));
}

void sum_rows(ConstView b, float* sums, bool add) {
  const Floats d;
  for (std::size_t j = 0; j < b.columns; j += lanes) {
    Vector even = hn::Zero(d);
    Vector odd = hn::Zero(d);
    std::size_t i = 0;
    for (; i + 1 < b.rows; i += 2) {
      even = hn::Add(even, hn::LoadU(d, b.row(i) + j));
      odd = hn::Add(odd, hn::LoadU(d, b.row(i + 1) + j));
    }
    if (i < b.rows) even = hn::Add(even, hn::LoadU(d, b.row(i) + j));
    const Vector old = add ? hn::LoadU(d, sums + j) : hn::Zero(d);
    hn::StoreU(hn::Add(old, hn::Add(even, odd)), d, sums + j);
  }
}

// Parting the even lanes from the odd ones, once for each bit of a lane's number, turns a square.
template <class D>
HWY_INLINE void transpose_square(D d, const float* from, std::size_t from_stride, float* to,
                                 std::size_t to_stride) {
  constexpr std::size_t side = hn::MaxLanes(D());
  hn::Vec<D> rows[side];
#pragma GCC unroll 16
  for (std::size_t i = 0; i < side; ++i) rows[i] = hn::LoadU(d, from + i * from_stride);
#if HWY_TARGET != HWY_SCALAR
  if constexpr (side > 1) {
#pragma GCC unroll 4
    for (std::size_t bit = 1; bit < side; bit *= 2) {
      hn::Vec<D> parted[side];
#pragma GCC unroll 8
      for (std::size_t i = 0; i < side / 2; ++i) {
        parted[i] = hn::ConcatEven(d, rows[2 * i + 1], rows[2 * i]);
        parted[side / 2 + i] = hn::ConcatOdd(d, rows[2 * i + 1], rows[2 * i]);
      }
#pragma GCC unroll 16
      for (std::size_t i = 0; i < side; ++i) rows[i] = parted[i];
    }
  }
#endif
#pragma GCC unroll 16
  for (std::size_t i = 0; i < side; ++i) hn::StoreU(rows[i], d, to + i * to_stride);
}

// In the largest squares that fit. The last in each direction may overlap the one before it.
template <class D>
void transpose_in(D d, ConstView a, View c) {
  constexpr std::size_t side = hn::MaxLanes(D());
  if constexpr (side > 1) {
    if (std::min(a.rows, a.columns) < side) {
      transpose_in(hn::CappedTag<float, (side > 4 ? side / 2 : 1)>(), a, c);
      return;
    }
  }
  for (std::size_t next_row = 0; next_row < a.rows; next_row += side) {
    const std::size_t i = std::min(next_row, a.rows - side);
    for (std::size_t next_column = 0; next_column < a.columns; next_column += side) {
      const std::size_t j = std::min(next_column, a.columns - side);
      transpose_square(d, &a(i, j), a.stride, &c(j, i), c.stride);
    }
  }
}

void transpose(ConstView a, View c) { transpose_in(Floats(), a, c); }

}  // namespace
}  // namespace rankstream::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rankstream::kernels {

HWY_EXPORT(product);
HWY_EXPORT(sum_rows);
HWY_EXPORT(transpose);

StepPrecision quickest_precision() {
  if (has_bfloat16()) return StepPrecision::bfloat16;
  return has_integer_products() ? StepPrecision::int16 : StepPrecision::float32;
}

void multiply(ConstView a, ConstView b, View c, const Epilogue& epilogue, StepPrecision precision) {
  if (precision == StepPrecision::bfloat16) {
    multiply_bfloat16(a, false, b, c, epilogue);
  } else if (precision == StepPrecision::int16) {
    multiply_int16(a, false, b, c, epilogue);
  } else {
    HWY_DYNAMIC_DISPATCH(product)(a.data, a.stride, 1, b, c, epilogue);
  }
}

void multiply_transposed(ConstView a, ConstView b, View c, const Epilogue& epilogue,
                         StepPrecision precision) {
  if (precision == StepPrecision::bfloat16) {
    multiply_bfloat16(a, true, b, c, epilogue);
  } else if (precision == StepPrecision::int16) {
    multiply_int16(a, true, b, c, epilogue);
  } else {
    HWY_DYNAMIC_DISPATCH(product)(a.data, 1, a.stride, b, c, epilogue);
  }
}

void sum_rows(ConstView b, float* sums, bool add) { HWY_DYNAMIC_DISPATCH(sum_rows)(b, sums, add); }

void transpose(ConstView a, View c) { HWY_DYNAMIC_DISPATCH(transpose)(a, c); }

}  // namespace rankstream::kernels
#endif
