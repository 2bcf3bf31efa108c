// Vector types and elementary functions for the kernels. Highway includes this once per target.
#if defined(RANKSTREAM_KERNELS_VECTOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RANKSTREAM_KERNELS_VECTOR_INL_H
#undef RANKSTREAM_KERNELS_VECTOR_INL_H
#else
#define RANKSTREAM_KERNELS_VECTOR_INL_H
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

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

/// max(x, 0), where NaN stays NaN on every target.
HWY_INLINE Vector relu(Vector x) { return hn::IfThenZeroElse(hn::Lt(x, hn::Zero(Floats())), x); }

/// exp(x) for x <= 0, to 2 ulp down to -87, and about 1e-38 below that.
HWY_INLINE Vector exp_of_negative(Vector x) {
  return keep_nan(x, hn::Exp(Floats(), hn::Max(x, constant(-87))));
}

}  // namespace rankstream::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
