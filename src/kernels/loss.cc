#include "kernels/loss.h"

#include <algorithm>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/loss.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rankstream::kernels::HWY_NAMESPACE {
namespace {

// Rows are taken in groups and each stage runs over the whole group, so that the long chains of
// dependent operations of different rows overlap.
constexpr std::size_t group = 32;

// Replaces the scores of up to `group` rows with exp(score - peak), and zeroes their padding.
HWY_INLINE void exponentiate(View scores, float* peaks, float* sums) {
  const Floats d;
  const std::size_t last = (scores.columns - 1) / lanes * lanes;
  const auto real = hn::FirstN(d, scores.columns - last);
  const Vector lowest = constant(std::numeric_limits<float>::lowest());
  for (std::size_t i = 0; i < scores.rows; ++i) {
    const float* row = scores.row(i);
    Vector peak = hn::IfThenElse(real, hn::LoadU(d, row + last), lowest);
    for (std::size_t j = 0; j < last; j += lanes) peak = hn::Max(peak, hn::LoadU(d, row + j));
    peaks[i] = hn::GetLane(hn::MaxOfLanes(d, peak));
  }
  for (std::size_t i = 0; i < scores.rows; ++i) {
    float* row = scores.row(i);
    for (std::size_t j = 0; j <= last; j += lanes) {
      const Vector power = exp_of_negative(hn::Sub(hn::LoadU(d, row + j), constant(peaks[i])));
      hn::StoreU(j == last ? hn::IfThenElseZero(real, power) : power, d, row + j);
    }
  }
  for (std::size_t i = 0; i < scores.rows; ++i) {
    Vector sum = hn::LoadU(d, scores.row(i));
    for (std::size_t j = lanes; j <= last; j += lanes) {
      sum = hn::Add(sum, hn::LoadU(d, scores.row(i) + j));
    }
    sums[i] = hn::GetLane(hn::SumOfLanes(d, sum));
  }
}

void softmax(View scores) {
  const Floats d;
  float peaks[group];
  float sums[group];
  for (std::size_t first = 0; first < scores.rows; first += group) {
    const View rows = scores.row_range(first, std::min(group, scores.rows - first));
    exponentiate(rows, peaks, sums);
    for (std::size_t i = 0; i < rows.rows; ++i) {
      for (std::size_t j = 0; j < rows.columns; j += lanes) {
        hn::StoreU(hn::Div(hn::LoadU(d, &rows(i, j)), constant(sums[i])), d, &rows(i, j));
      }
    }
  }
}

HWY_INLINE float group_cross_entropy(View scores, const std::uint32_t* labels,
                                     const float* weights) {
  const Floats d;
  HWY_ALIGN float chosen[group] = {};
  HWY_ALIGN float peaks[group] = {};
  HWY_ALIGN float weight[group] = {};
  HWY_ALIGN float sums[group];
  std::fill_n(sums, group, 1.0F);
  for (std::size_t i = 0; i < scores.rows; ++i) {
    chosen[i] = scores(i, labels[i]);
    weight[i] = weights != nullptr ? weights[i] : 1.0F;
  }
  exponentiate(scores, peaks, sums);

  Vector loss = hn::Zero(d);
  HWY_ALIGN float scales[group];
  for (std::size_t i = 0; i < group; i += lanes) {
    const Vector sum = hn::Load(d, sums + i);
    const Vector gap = hn::Sub(hn::Load(d, peaks + i), hn::Load(d, chosen + i));
    loss = hn::MulAdd(hn::Load(d, weight + i), hn::Add(keep_nan(sum, hn::Log(d, sum)), gap), loss);
    hn::Store(hn::Div(hn::Load(d, weight + i), sum), d, scales + i);
  }

  const hn::RebindToUnsigned<Floats> whole;
  const auto positions = hn::Iota(whole, 0);
  for (std::size_t i = 0; i < scores.rows; ++i) {
    float* row = scores.row(i);
    for (std::uint32_t j = 0; j < scores.columns; j += lanes) {
      const auto right = hn::RebindMask(d, hn::Eq(positions, hn::Set(whole, labels[i] - j)));
      const Vector wanted = hn::IfThenElseZero(right, constant(weight[i]));
      hn::StoreU(hn::MulSub(hn::LoadU(d, row + j), constant(scales[i]), wanted), d, row + j);
    }
  }
  return hn::GetLane(hn::SumOfLanes(d, loss));
}

double cross_entropy(View scores, const std::uint32_t* labels, const float* weights) {
  double loss = 0;
  for (std::size_t first = 0; first < scores.rows; first += group) {
    loss += group_cross_entropy(scores.row_range(first, std::min(group, scores.rows - first)),
                                labels + first, weights != nullptr ? weights + first : nullptr);
  }
  return loss;
}

// Each of these returns the loss of one output, and sets `slope` to its derivative.

HWY_INLINE Vector half_square(Vector output, Vector target, Vector& slope) {
  slope = hn::Sub(output, target);
  return hn::Mul(constant(0.5F), hn::Mul(slope, slope));
}

HWY_INLINE Vector logistic(Vector score, Vector target, Vector& slope) {
  const Vector small = exp_of_negative(hn::Neg(hn::Abs(score)));
  const Vector above = hn::IfThenElse(hn::Lt(score, constant(0)), small, constant(1));
  slope = hn::Sub(hn::Div(above, hn::Add(constant(1), small)), target);
  return hn::Add(hn::NegMulAdd(score, target, relu(score)), hn::Log1p(Floats(), small));
}

HWY_INLINE Vector poisson(Vector score, Vector count, Vector& slope) {
  slope = hn::Sub(hn::Exp(Floats(), hn::Clamp(score, constant(-87), constant(88))), count);
  const Vector logarithm = hn::Log(Floats(), hn::Max(count, constant(1e-37F)));
  return hn::MulAdd(count, hn::Sub(logarithm, score), slope);
}

template <Vector (*Loss)(Vector, Vector, Vector&)>
double entrywise(View outputs, ConstView targets, const float* weights) {
  const Floats d;
  Vector sum = hn::Zero(d);
  for (std::size_t j = 0; j < outputs.columns; j += lanes) {
    const auto real = hn::FirstN(d, std::min(lanes, outputs.columns - j));
    for (std::size_t i = 0; i < outputs.rows; ++i) {
      const Vector weight = constant(weights != nullptr ? weights[i] : 1.0F);
      Vector slope = hn::Zero(d);
      const Vector loss = Loss(hn::LoadU(d, &outputs(i, j)), hn::LoadU(d, &targets(i, j)), slope);
      sum = hn::MulAdd(weight, hn::IfThenElseZero(real, loss), sum);
      hn::StoreU(hn::IfThenElseZero(real, hn::Mul(slope, weight)), d, &outputs(i, j));
    }
  }
  return hn::GetLane(hn::SumOfLanes(d, sum));
}

double half_squared_error(View outputs, ConstView targets, const float* weights) {
  return entrywise<half_square>(outputs, targets, weights);
}

double logistic_loss(View outputs, ConstView targets, const float* weights) {
  return entrywise<logistic>(outputs, targets, weights);
}

double poisson_loss(View outputs, ConstView targets, const float* weights) {
  return entrywise<poisson>(outputs, targets, weights);
}

}  // namespace
}  // namespace rankstream::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rankstream::kernels {

HWY_EXPORT(softmax);
HWY_EXPORT(cross_entropy);
HWY_EXPORT(half_squared_error);
HWY_EXPORT(logistic_loss);
HWY_EXPORT(poisson_loss);

void softmax(View scores) { HWY_DYNAMIC_DISPATCH(softmax)(scores); }

double cross_entropy(View scores, const std::uint32_t* labels, const float* weights) {
  return HWY_DYNAMIC_DISPATCH(cross_entropy)(scores, labels, weights);
}

double half_squared_error(View outputs, ConstView targets, const float* weights) {
  return HWY_DYNAMIC_DISPATCH(half_squared_error)(outputs, targets, weights);
}

double logistic_loss(View scores, ConstView targets, const float* weights) {
  return HWY_DYNAMIC_DISPATCH(logistic_loss)(scores, targets, weights);
}

double poisson_loss(View scores, ConstView targets, const float* weights) {
  return HWY_DYNAMIC_DISPATCH(poisson_loss)(scores, targets, weights);
}

}  // namespace rankstream::kernels
#endif
