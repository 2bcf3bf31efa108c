#include "kernels/activation.h"

#include <limits>

#include "kernels/loss.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/activation.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rankstream::kernels::HWY_NAMESPACE {
namespace {

HWY_INLINE Vector sigmoid(Vector x, Vector& slope) {
  const Vector small = exp_of_negative(hn::Neg(hn::Abs(x)));
  const Vector upper = hn::Div(constant(1), hn::Add(constant(1), small));
  const Vector lower = hn::Mul(small, upper);
  slope = hn::Mul(upper, lower);
  return hn::IfThenElse(hn::Lt(x, constant(0)), lower, upper);
}

HWY_INLINE Vector tanh(Vector x, Vector& slope) {
  const Vector y = keep_nan(x, hn::Tanh(Floats(), hn::Clamp(x, constant(-10), constant(10))));
  slope = hn::NegMulAdd(y, y, constant(1));
  return y;
}

// The normal tail is formula 26.2.17 of Abramowitz and Stegun (error below 7.5e-8), which shares
// its exponential with the density that the derivative needs.
HWY_INLINE Vector gelu(Vector x, Vector& slope) {
  const Vector near = hn::Clamp(x, constant(-12), constant(12));
  const Vector density = hn::Mul(constant(0.39894228F),
                                 exp_of_negative(hn::Mul(constant(-0.5F), hn::Mul(near, near))));
  const Vector t =
      hn::Div(constant(1), hn::MulAdd(constant(0.2316419F), hn::Abs(near), constant(1)));
  Vector series = hn::MulAdd(t, constant(1.330274429F), constant(-1.821255978F));
  series = hn::MulAdd(t, series, constant(1.781477937F));
  series = hn::MulAdd(t, series, constant(-0.356563782F));
  series = hn::MulAdd(t, series, constant(0.319381530F));
  const Vector tail = hn::Mul(density, hn::Mul(t, series));
  const auto negative = hn::Lt(x, constant(0));
  const Vector below = hn::IfThenElse(negative, tail, hn::Sub(constant(1), tail));
  slope = hn::MulAdd(near, density, below);
  return hn::Mul(hn::IfThenElse(negative, near, x), below);
}

HWY_INLINE Vector exponential(Vector x, Vector& /*slope*/) {
  constexpr float overflow = 88.7228F;
  const Vector y = hn::Exp(Floats(), hn::Clamp(x, constant(-103), constant(overflow)));
  const Vector infinity = constant(std::numeric_limits<float>::infinity());
  return keep_nan(x, hn::IfThenElse(hn::Gt(x, constant(overflow)), infinity, y));
}

HWY_INLINE Vector threshold(Vector x, Vector& /*slope*/) {
  return keep_nan(x, hn::IfThenElse(hn::Gt(x, constant(0)), constant(1), constant(-1)));
}

HWY_INLINE Vector rectifier(Vector x, Vector& /*slope*/) { return relu(x); }

template <Vector (*Function)(Vector, Vector&)>
void apply(View values, View slopes) {
  const Floats d;
  for (std::size_t i = 0; i < values.rows; ++i) {
    for (std::size_t j = 0; j < values.columns; j += lanes) {
      Vector slope = hn::Zero(d);
      hn::StoreU(Function(hn::LoadU(d, &values(i, j)), slope), d, &values(i, j));
      if (slopes.data != nullptr) hn::StoreU(slope, d, &slopes(i, j));
    }
  }
}

void activate(Activation activation, View values, View slopes) {
  switch (activation) {
    case Activation::identity: break;
    case Activation::relu: apply<rectifier>(values, {}); break;
    case Activation::tanh: apply<tanh>(values, slopes); break;
    case Activation::sigmoid: apply<sigmoid>(values, slopes); break;
    case Activation::gelu: apply<gelu>(values, slopes); break;
    case Activation::softmax: softmax(values); break;
    case Activation::exp: apply<exponential>(values, {}); break;
    case Activation::threshold: apply<threshold>(values, {}); break;
  }
}

}  // namespace
}  // namespace rankstream::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rankstream::kernels {

HWY_EXPORT(activate);

void activate(Activation activation, View values, View slopes) {
  HWY_DYNAMIC_DISPATCH(activate)(activation, values, slopes);
}

}  // namespace rankstream::kernels
#endif
