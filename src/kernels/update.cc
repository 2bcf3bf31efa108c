#include "kernels/update.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/update.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rankstream::kernels::HWY_NAMESPACE {
namespace {

// first / (scale * sqrt(second) + epsilon). The divider takes 30 cycles for a vector of AVX-512,
// whose estimates are good to 14 bits, so one Newton step on each is as exact and far quicker.
HWY_INLINE Vector adam_step(Vector first, Vector second, float scale, float epsilon) {
#if HWY_TARGET == HWY_AVX3
  second = hn::Min(constant(1e38F), second);
  const Vector guess = hn::ApproximateReciprocalSqrt(hn::Max(constant(1.2e-38F), second));
  const Vector rough = hn::Mul(second, guess);
  const Vector root = hn::Mul(rough, hn::NegMulAdd(rough, guess, constant(3)));
  const Vector divisor = hn::MulAdd(constant(scale / 2), root, constant(epsilon));
  const Vector inverse = hn::ApproximateReciprocal(divisor);
  return hn::Mul(hn::Mul(first, inverse), hn::NegMulAdd(divisor, inverse, constant(2)));
#else
  return hn::Div(first, hn::MulAdd(constant(scale), hn::Sqrt(second), constant(epsilon)));
#endif
}

// Arguments come by value, so that the compiler knows that no store changes them.
HWY_INLINE void update_run(Update rule, UpdateArrays arrays, std::size_t begin, std::size_t end,
                           std::size_t last) {
  const Floats d;
  // Other cores hold the other shards' gradients and copies of the weights, and are slow to answer.
  constexpr std::size_t lookahead = 16 * vector_floats;
  for (std::size_t i = begin; i < end; i += lanes) {
    const std::size_t later = std::min(i + lookahead, last);
    Vector sum = hn::Zero(d);
    for (const float* part : arrays.gradients) {
      __builtin_prefetch(part + later);
      sum = hn::Add(sum, hn::LoadU(d, part + i));
    }
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
    asm("prefetchw %0" : : "m"(arrays.weights[later]));
#endif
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
      step = adam_step(first, second, rule.root_scale, rule.epsilon);
    } else if (arrays.first != nullptr) {
      const Vector first =
          hn::MulAdd(constant(rule.first_decay), hn::LoadU(d, arrays.first + i), step);
      hn::StoreU(first, d, arrays.first + i);
      step = rule.nesterov ? hn::MulAdd(constant(rule.first_decay), first, step) : first;
    }
    const Vector kept = hn::NegMulAdd(constant(i < arrays.biases ? 0 : rule.decay), weight, weight);
    hn::StoreU(hn::NegMulAdd(constant(rule.rate), step, kept), d, arrays.weights + i);
  }
}

void update(Update rule, UpdateArrays arrays, std::size_t begin, std::size_t end, RowRates rates) {
  const float rate = rule.rate;
  const std::size_t run = rates.factors != nullptr ? rates.stride : end - begin;
  for (std::size_t first = begin; first < end; first += run) {
    if (rates.factors != nullptr) rule.rate = rate * *rates.factors++;
    update_run(rule, arrays, first, first + run, end - 1);
  }
}

}  // namespace
}  // namespace rankstream::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rankstream::kernels {

HWY_EXPORT(update);

void update(const Update& rule, const UpdateArrays& arrays, std::size_t begin, std::size_t end,
            RowRates rates) {
  HWY_DYNAMIC_DISPATCH(update)(rule, arrays, begin, end, rates);
}

}  // namespace rankstream::kernels
#endif
