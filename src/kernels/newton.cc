#include "kernels/newton.h"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/newton.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/noise-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rankstream::kernels::HWY_NAMESPACE {
namespace {

// Under these links the gradient is the answer less the target, and the curvature its variance.
HWY_INLINE void write(std::size_t k, std::size_t i, ConstView targets, const float* weights,
                      Derivatives out, Vector answer, Vector variance) {
  const Floats d;
  const Vector target = hn::LoadU(d, &targets(k, i));
  const Vector weight = hn::LoadU(d, weights + i);
  const auto masked = hn::IsNaN(target);
  hn::StoreU(hn::IfThenZeroElse(masked, hn::Mul(weight, hn::Sub(answer, target))), d,
             &out.gradients(k, i));
  hn::StoreU(hn::IfThenZeroElse(masked, hn::Mul(weight, variance)), d, &out.curvatures(k, i));
}

// A row that is all but certain keeps some curvature, which tells it from one without weight.
HWY_INLINE Vector coin_variance(Vector p) {
  return hn::Max(hn::NegMulAdd(p, p, p), constant(1e-7F));
}

void differentiate_softmax(ConstView scores, ConstView targets, const float* weights,
                           Derivatives out) {
  const Floats d;
  for (std::size_t i = 0; i < scores.columns; i += lanes) {
    Vector peak = hn::LoadU(d, &scores(0, i));
    for (std::size_t k = 1; k < scores.rows; ++k) peak = hn::Max(peak, hn::LoadU(d, &scores(k, i)));
    Vector sum = hn::Zero(d);
    for (std::size_t k = 0; k < scores.rows; ++k) {
      const Vector power = exp_of_negative(hn::Sub(hn::LoadU(d, &scores(k, i)), peak));
      hn::StoreU(power, d, &out.gradients(k, i));
      sum = hn::Add(sum, power);
    }
    const Vector scale = hn::Div(constant(1), sum);
    for (std::size_t k = 0; k < scores.rows; ++k) {
      const Vector p = hn::Mul(hn::LoadU(d, &out.gradients(k, i)), scale);
      write(k, i, targets, weights, out, p, coin_variance(p));
    }
  }
}

HWY_INLINE float total(Vector x) { return hn::GetLane(hn::SumOfLanes(Floats(), x)); }

HWY_INLINE void write_own(std::size_t k, std::size_t i, Vector target, Vector weight,
                          Derivatives out, Vector gradient, Vector curvature) {
  const auto masked = hn::IsNaN(target);
  hn::StoreU(hn::IfThenZeroElse(masked, hn::Mul(weight, gradient)), Floats(), &out.gradients(k, i));
  hn::StoreU(hn::IfThenZeroElse(masked, hn::Mul(weight, curvature)), Floats(),
             &out.curvatures(k, i));
}

void differentiate_tweedie(const LossForm& form, ConstView scores, ConstView targets,
                           const float* weights, Derivatives out) {
  const Floats d;
  for (std::size_t k = 0; k < scores.rows; ++k) {
    for (std::size_t i = 0; i < scores.columns; i += lanes) {
      const Vector score = hn::Clamp(hn::LoadU(d, &scores(k, i)), constant(-largest_exponent),
                                     constant(largest_exponent));
      const Vector target = hn::LoadU(d, &targets(k, i));
      const Vector mean = hn::Exp(d, score);
      Vector weight = hn::Mul(hn::LoadU(d, weights + i), constant(form.scale));
      if (form.power != 1)
        weight = hn::Mul(weight, hn::Exp(d, hn::Mul(score, constant(1 - form.power))));
      const Vector miss = hn::Sub(mean, target);
      write_own(k, i, target, weight, out, miss,
                hn::MulAdd(miss, constant((1 - form.power) / 2), mean));
    }
  }
}

// The density falls as the inverse of the error, so a leaf's step suits the size of its own errors.
// The factor makes it about right for normal ones.
void differentiate_pinball(float q, ConstView scores, ConstView targets, const float* weights,
                           Derivatives out) {
  const Floats d;
  const Vector factor = constant(0.3F * std::pow(4 * q * (1 - q), 0.3F));
  for (std::size_t k = 0; k < scores.rows; ++k) {
    Vector roots = hn::Zero(d);
    Vector count = hn::Zero(d);
    for (std::size_t i = 0; i < scores.columns; i += lanes) {
      const Vector miss = hn::Sub(hn::LoadU(d, &scores(k, i)), hn::LoadU(d, &targets(k, i)));
      const Vector weight = hn::IfThenZeroElse(hn::IsNaN(miss), hn::LoadU(d, weights + i));
      roots =
          hn::MulAdd(hn::IfThenZeroElse(hn::IsNaN(miss), hn::Sqrt(hn::Abs(miss))), weight, roots);
      count = hn::Add(count, weight);
    }
    const float root = total(roots) / std::max(total(count), 1e-20F);
    const float usual = std::max(root * root, 1e-6F);
    for (std::size_t i = 0; i < scores.columns; i += lanes) {
      const Vector target = hn::LoadU(d, &targets(k, i));
      const Vector miss = hn::Sub(hn::LoadU(d, &scores(k, i)), target);
      write_own(k, i, target, hn::LoadU(d, weights + i), out,
                hn::Clamp(hn::Mul(miss, constant(20 / usual)), constant(-q), constant(1 - q)),
                hn::Div(factor, hn::Add(hn::Abs(miss), constant(0.3F * usual))));
    }
  }
}

void differentiate(const LossForm& form, ConstView scores, ConstView targets, const float* weights,
                   Derivatives out) {
  const Activation link = form.link;
  if (link == Activation::exp) {
    differentiate_tweedie(form, scores, targets, weights, out);
    return;
  }
  if (form.quantile > 0) {
    differentiate_pinball(form.quantile, scores, targets, weights, out);
    return;
  }
  if (link == Activation::softmax) {
    differentiate_softmax(scores, targets, weights, out);
    return;
  }
  const Floats d;
  for (std::size_t k = 0; k < scores.rows; ++k) {
    for (std::size_t i = 0; i < scores.columns; i += lanes) {
      const Vector score = hn::LoadU(d, &scores(k, i));
      if (link == Activation::sigmoid) {
        const Vector small = exp_of_negative(hn::Neg(hn::Abs(score)));
        const Vector p = hn::Div(hn::IfThenElse(hn::Lt(score, constant(0)), small, constant(1)),
                                 hn::Add(constant(1), small));
        write(k, i, targets, weights, out, p, coin_variance(p));
      } else {
        write(k, i, targets, weights, out, score, constant(1));
      }
    }
  }
}

Drawn draw_rows(const float* gradients, const float* curvatures, const Bag& bag, std::size_t count,
                std::uint32_t* rows, Terms* terms) {
  const Floats d;
  const Integers whole_numbers;
  auto* room = reinterpret_cast<float*>(terms);  // Floats wait there until their units are known.
  std::size_t weighted = 0;
  Vector sizes = hn::Zero(d);
  for (std::size_t i = 0; i < count; i += lanes) {
    weighted += hn::CountTrue(d, hn::Gt(hn::LoadU(d, curvatures + i), constant(0)));
    sizes = hn::Add(sizes, hn::Abs(hn::LoadU(d, gradients + i)));
  }
  const float slopes = total(sizes);
  const Vector even = constant(static_cast<float>(bag.share * (1 - bag.focus)));
  const Vector steep = constant(static_cast<float>(
      bag.share * bag.focus * static_cast<double>(weighted) / std::max(slopes, 1e-20F)));
  std::size_t drawn = 0;
  Vector all_slopes = hn::Zero(d);
  Vector all_bends = hn::Zero(d);
  const std::uint64_t key = bag.key;
  for (std::size_t i = 0; i < count; i += lanes) {
    const Vector gradient = hn::LoadU(d, gradients + i);
    const Vector curvature = hn::LoadU(d, curvatures + i);
    const Vector chance = hn::Min(hn::MulAdd(hn::Abs(gradient), steep, even), constant(1));
    const auto taken =
        hn::And(hn::Lt(hn::ConvertTo(d, noise(key, i)), hn::Mul(chance, constant(65536))),
                hn::Gt(curvature, constant(0)));
    const Vector factor = hn::IfThenElseZero(taken, hn::Div(constant(1), chance));
    const Vector slope = hn::Mul(gradient, factor);
    const Vector bend = hn::Mul(curvature, factor);
    hn::StoreU(slope, d, room + 2 * i);
    hn::StoreU(bend, d, room + 2 * i + lanes);
    all_slopes = hn::Add(all_slopes, hn::Abs(slope));
    all_bends = hn::Add(all_bends, bend);

    hn::StoreU(hn::Compress(count_from(i), hn::RebindMask(whole_numbers, taken)), whole_numbers,
               reinterpret_cast<std::int32_t*>(rows + drawn));
    drawn += hn::CountTrue(d, taken);
  }
  // Rounding adds at most 1 for each row to these.
  constexpr float largest_sum = 0x1p30F;

  const Vector slope_unit = constant(largest_sum / std::max(total(all_slopes), 1e-20F));
  const Vector bend_unit = constant(largest_sum / std::max(total(all_bends), 1e-20F));
  Whole slope_sums = hn::Zero(whole_numbers);
  Whole bend_sums = hn::Zero(whole_numbers);
  for (std::size_t i = 0; i < count; i += lanes) {
    const Whole slope = hn::NearestInt(hn::Mul(hn::LoadU(d, room + 2 * i), slope_unit));
    const Whole bend = hn::ConvertTo(
        whole_numbers, hn::Ceil(hn::Mul(hn::LoadU(d, room + 2 * i + lanes), bend_unit)));
    hn::StoreInterleaved2(bend, slope, whole_numbers, reinterpret_cast<std::int32_t*>(terms + i));
    slope_sums = hn::Add(slope_sums, slope);
    bend_sums = hn::Add(bend_sums, bend);
  }
  return {drawn,
          make_terms(hn::GetLane(hn::SumOfLanes(whole_numbers, slope_sums)),
                     hn::GetLane(hn::SumOfLanes(whole_numbers, bend_sums))),
          hn::GetLane(bend_unit)};
}

}  // namespace
}  // namespace rankstream::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rankstream::kernels {

HWY_EXPORT(differentiate);
HWY_EXPORT(draw_rows);

void differentiate(const LossForm& form, ConstView scores, ConstView targets, const float* weights,
                   Derivatives out) {
  HWY_DYNAMIC_DISPATCH(differentiate)(form, scores, targets, weights, out);
}

Drawn draw_rows(const float* gradients, const float* curvatures, const Bag& bag, std::size_t count,
                std::uint32_t* rows, Terms* terms) {
  return HWY_DYNAMIC_DISPATCH(draw_rows)(gradients, curvatures, bag, count, rows, terms);
}

}  // namespace rankstream::kernels
#endif
