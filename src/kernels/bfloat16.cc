#include "kernels/bfloat16.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/bfloat16.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/pairs-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rankstream::kernels::HWY_NAMESPACE {
namespace {

bool is_native() {
#if HWY_TARGET == HWY_AVX3
  return __builtin_cpu_supports("avx512bf16") != 0;
#else
  return false;
#endif
}

struct RoundToHalf {
  template <class D>
  HWY_INLINE auto operator()(D /*d*/, hn::Vec<D> x, std::size_t /*place*/) const {
    const hn::RebindToUnsigned<D> u;
    return hn::Add(hn::BitCast(u, x), hn::Set(u, 0x8000U));
  }
};

void paired_product(ConstView a, bool transposed, ConstView b, View c, const Epilogue& last) {
  thread_local FloatMatrix left_scratch;
  thread_local FloatMatrix right_scratch;
  if (c.rows == 0) return;
  const auto each_row = [](std::size_t /*row*/) { return RoundToHalf(); };
  const ConstView left =
      transposed ? pair_rows({a.data, b.rows, c.rows, a.stride}, RoundToHalf(), left_scratch)
                 : pair_columns({a.data, c.rows, b.rows, a.stride}, each_row, left_scratch);
  const std::size_t vectors = divide_up(c.columns, lanes);
  const Operands in{
      left.data, transposed ? 1 : left.stride, transposed ? left.stride : 1,
      pair_rows({b.data, b.rows, vectors * lanes, b.stride}, RoundToHalf(), right_scratch), c};
  if (is_native()) {
    strips<NativePairs>(in, last, vectors);
  } else {
    strips<PortablePairs>(in, last, vectors);
  }
}

}  // namespace
}  // namespace rankstream::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rankstream::kernels {

HWY_EXPORT(is_native);
HWY_EXPORT(paired_product);

bool has_bfloat16() { return HWY_DYNAMIC_DISPATCH(is_native)(); }

void multiply_bfloat16(ConstView a, bool transposed, ConstView b, View c,
                       const Epilogue& epilogue) {
  HWY_DYNAMIC_DISPATCH(paired_product)(a, transposed, b, c, epilogue);
}

}  // namespace rankstream::kernels
#endif
