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

void transpose(ConstView a, View c) {
  std::size_t i = 0;
#if HWY_TARGET != HWY_SCALAR
  const hn::Full128<float> d;
  for (; i + 4 <= a.rows; i += 4) {
    std::size_t j = 0;
    for (; j + 4 <= a.columns; j += 4) {
      HWY_ALIGN float square[16];
      hn::StoreInterleaved4(hn::LoadU(d, &a(i, j)), hn::LoadU(d, &a(i + 1, j)),
                            hn::LoadU(d, &a(i + 2, j)), hn::LoadU(d, &a(i + 3, j)), d, square);
      for (std::size_t k = 0; k < 4; ++k) hn::StoreU(hn::Load(d, square + 4 * k), d, &c(j + k, i));
    }
    for (; j < a.columns; ++j) {
      for (std::size_t k = 0; k < 4; ++k) c(j, i + k) = a(i + k, j);
    }
  }
#endif
  for (; i < a.rows; ++i) {
    for (std::size_t j = 0; j < a.columns; ++j) c(j, i) = a(i, j);
  }
}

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
