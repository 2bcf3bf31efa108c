// Vector types and elementary functions for the kernels. Highway includes this once per target.
#if defined(RANKSTREAM_KERNELS_VECTOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RANKSTREAM_KERNELS_VECTOR_INL_H
#undef RANKSTREAM_KERNELS_VECTOR_INL_H
#else
#define RANKSTREAM_KERNELS_VECTOR_INL_H
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <numbers>

#include "core/matrix.h"

HWY_BEFORE_NAMESPACE();
namespace rankstream::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, vector_floats>;
using Vector = hn::Vec<Floats>;
inline constexpr std::size_t lanes = hn::MaxLanes(Floats());

HWY_INLINE Vector constant(float value) { return hn::Set(Floats(), value); }

/// Highway's functions turn NaN into ordinary numbers, which would hide divergence.
HWY_INLINE Vector keep_nan(Vector x, Vector result) {
  return hn::IfThenElse(hn::IsNaN(x), x, result);
}

/// max(x, floor), where NaN stays NaN on every target.
HWY_INLINE Vector at_least(float floor, Vector x) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3
  return hn::Max(constant(floor), x);  // The instruction gives its second operand for NaN.
#else
  return hn::IfThenElse(hn::Lt(x, constant(floor)), constant(floor), x);
#endif
}

HWY_INLINE Vector relu(Vector x) { return at_least(0, x); }

HWY_INLINE Vector gate(Vector x, Vector factor) {
  return hn::IfThenElseZero(hn::Gt(factor, constant(0)), x);
}

/// exp(x) for x <= 0, to 2 ulp down to -87, and about 1e-38 below that. NaN stays NaN. The narrow
/// domain makes it half as long as Highway's.
HWY_INLINE Vector exp_of_negative(Vector x) {
  x = at_least(-87, x);
  // This sum rounds x / log 2 to a whole n, and leaves n's biased exponent in its last bits.
  const Vector shifter = constant(0x1.8p23F + 127);
  const Vector shifted = hn::MulAdd(x, constant(std::numbers::log2e_v<float>), shifter);
  const Vector n = hn::Sub(shifted, shifter);
  // Log 2 in two parts, of which the first is short enough for its product with n to be exact.
  constexpr float coarse = 355.0F / 512;
  constexpr auto fine = static_cast<float>(std::numbers::ln2 - coarse);
  const Vector r = hn::NegMulAdd(n, constant(fine), hn::NegMulAdd(n, constant(coarse), x));
  Vector series = constant(1.0F / 5040);
  for (const float term : {1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F, 1.0F})
    series = hn::MulAdd(series, r, constant(term));
  const auto bits = hn::BitCast(hn::RebindToUnsigned<Floats>(), shifted);
  return hn::Mul(series, hn::BitCast(Floats(), hn::ShiftLeft<23>(bits)));
}

/// Combines each pair of neighbouring lanes: those of `low` fill the lower half of the result.
template <class Combine>
HWY_INLINE Vector fold(Vector low, Vector high, const Combine& combine) {
#if HWY_TARGET == HWY_SCALAR
  return combine(low, high);
#else
  return combine(hn::ConcatEven(Floats(), high, low), hn::ConcatOdd(Floats(), high, low));
#endif
}

}  // namespace rankstream::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
