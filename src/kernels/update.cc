#include "kernels/update.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/update.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rankstream::kernels::HWY_NAMESPACE {
namespace {

// Arguments come by value, so that the compiler knows that no store changes them.
void update(Update rule, UpdateArrays arrays, std::size_t begin, std::size_t end) {
  const Floats d;
  for (std::size_t i = begin; i < end; i += lanes) {
    Vector sum = hn::Zero(d);
    for (const float* part : arrays.gradients) sum = hn::Add(sum, hn::LoadU(d, part + i));
    const Vector weight = hn::LoadU(d, arrays.weights + i);
    const float l2 = rule.spare_biases && i < arrays.biases ? 0 : rule.l2;
    Vector step = hn::MulAdd(constant(l2), weight, hn::Mul(constant(rule.gradient_scale), sum));
    if (arrays.second != nullptr) {
      const Vector first = hn::MulAdd(constant(rule.first_decay), hn::LoadU(d, arrays.first + i),
                                      hn::Mul(constant(1 - rule.first_decay), step));
      const Vector second =
          hn::MulAdd(constant(rule.second_decay), hn::LoadU(d, arrays.second + i),
                     hn::Mul(hn::Mul(constant(1 - rule.second_decay), step), step));
      hn::StoreU(first, d, arrays.first + i);
      hn::StoreU(second, d, arrays.second + i);
      step = hn::Div(
          first, hn::MulAdd(constant(rule.root_scale), hn::Sqrt(second), constant(rule.epsilon)));
    } else if (arrays.first != nullptr) {
      const Vector first =
          hn::MulAdd(constant(rule.first_decay), hn::LoadU(d, arrays.first + i), step);
      hn::StoreU(first, d, arrays.first + i);
      step = rule.nesterov ? hn::MulAdd(constant(rule.first_decay), first, step) : first;
    }
    hn::StoreU(hn::NegMulAdd(constant(rule.rate), step, weight), d, arrays.weights + i);
  }
}

}  // namespace
}  // namespace rankstream::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rankstream::kernels {

HWY_EXPORT(update);

void update(const Update& rule, const UpdateArrays& arrays, std::size_t begin, std::size_t end) {
  HWY_DYNAMIC_DISPATCH(update)(rule, arrays, begin, end);
}

}  // namespace rankstream::kernels
#endif
