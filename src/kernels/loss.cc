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

// Lane i of the result combines all lanes of `of_row(i)`. Rows share the shuffles, three for each,
// where one at a time would take eight.
template <std::size_t Count = lanes, class OfRow, class Combine>
HWY_INLINE Vector across_rows(const OfRow& of_row, const Combine& combine, std::size_t first = 0) {
  if constexpr (Count == 1) {
    return of_row(first);
  } else {
    return fold(across_rows<Count / 2>(of_row, combine, first),
                across_rows<Count / 2>(of_row, combine, first + Count / 2), combine);
  }
}

// Replaces the scores of up to `lanes` rows with exp(score - peak), and zeroes their padding.
// Returns each row's sum, or 1 for a lane without a row.
HWY_INLINE Vector exponentiate(View scores, float* peaks) {
  const Floats d;
  const std::size_t last = (scores.columns - 1) / lanes * lanes;
  const auto real = hn::FirstN(d, scores.columns - last);
  const auto highest = [&](std::size_t i) HWY_ATTR {
    if (i >= scores.rows) return hn::Zero(d);
    const float* row = scores.row(i);
    Vector peak = hn::IfThenElse(real, hn::LoadU(d, row + last),
                                 constant(std::numeric_limits<float>::lowest()));
    for (std::size_t j = 0; j < last; j += lanes) peak = hn::Max(peak, hn::LoadU(d, row + j));
    return peak;
  };
  hn::Store(across_rows(highest, [](Vector a, Vector b) HWY_ATTR { return hn::Max(a, b); }), d,
            peaks);

  Vector sums[lanes];
  for (std::size_t i = 0; i < scores.rows; ++i) {
    float* row = scores.row(i);
    const Vector peak = constant(peaks[i]);
    Vector sum = hn::IfThenElseZero(real, exp_of_negative(hn::Sub(hn::LoadU(d, row + last), peak)));
    hn::StoreU(sum, d, row + last);
    for (std::size_t j = 0; j < last; j += lanes) {
      const Vector power = exp_of_negative(hn::Sub(hn::LoadU(d, row + j), peak));
      hn::StoreU(power, d, row + j);
      sum = hn::Add(sum, power);
    }
    sums[i] = sum;
  }
  for (std::size_t i = scores.rows; i < lanes; ++i) sums[i] = constant(1.0F / lanes);
  return across_rows([&](std::size_t i) HWY_ATTR { return sums[i]; },
                     [](Vector a, Vector b) HWY_ATTR { return hn::Add(a, b); });
}

void softmax(View scores) {
  const Floats d;
  HWY_ALIGN float peaks[lanes];
  HWY_ALIGN float sums[lanes];
  for (std::size_t first = 0; first < scores.rows; first += lanes) {
    const View rows = scores.row_range(first, std::min(lanes, scores.rows - first));
    hn::Store(exponentiate(rows, peaks), d, sums);
    for (std::size_t i = 0; i < rows.rows; ++i) {
      for (std::size_t j = 0; j < rows.columns; j += lanes) {
        hn::StoreU(hn::Div(hn::LoadU(d, &rows(i, j)), constant(sums[i])), d, &rows(i, j));
      }
    }
  }
}

// For up to `lanes` rows. Returns the weighted loss of each.
HWY_INLINE Vector group_cross_entropy(View scores, const std::uint32_t* labels,
                                      const float* weights) {
  const Floats d;
  HWY_ALIGN float chosen[lanes] = {};
  HWY_ALIGN float weight[lanes] = {};
  for (std::size_t i = 0; i < scores.rows; ++i) {
    chosen[i] = scores(i, labels[i]);
    weight[i] = weights != nullptr ? weights[i] : 1.0F;
  }
  HWY_ALIGN float peaks[lanes];
  const Vector sums = exponentiate(scores, peaks);
  HWY_ALIGN float scales[lanes];
  hn::Store(hn::Div(hn::Load(d, weight), sums), d, scales);
  const Vector gaps = hn::Sub(hn::Load(d, peaks), hn::Load(d, chosen));
  const Vector losses =
      hn::Mul(hn::Load(d, weight), hn::Add(keep_nan(sums, hn::Log(d, sums)), gaps));

  const hn::RebindToUnsigned<Floats> whole;
  const auto positions = hn::Iota(whole, 0);
  for (std::uint32_t j = 0; j < scores.columns; j += lanes) {
    const auto classes = hn::Add(positions, hn::Set(whole, j));
    for (std::size_t i = 0; i < scores.rows; ++i) {
      const auto right = hn::RebindMask(d, hn::Eq(classes, hn::Set(whole, labels[i])));
      const Vector wanted = hn::IfThenElseZero(right, constant(weight[i]));
      hn::StoreU(hn::MulSub(hn::LoadU(d, &scores(i, j)), constant(scales[i]), wanted), d,
                 &scores(i, j));
    }
  }
  return losses;
}

double cross_entropy(View scores, const std::uint32_t* labels, const float* weights) {
  double loss = 0;
  for (std::size_t first = 0; first < scores.rows; first += lanes) {
    const Vector losses =
        group_cross_entropy(scores.row_range(first, std::min(lanes, scores.rows - first)),
                            labels + first, weights != nullptr ? weights + first : nullptr);
    loss += hn::GetLane(hn::SumOfLanes(Floats(), losses));
  }
  return loss;
}

// Each of these returns the loss of one output, and sets `slope` to its derivative.

HWY_INLINE Vector half_square(Vector output, Vector target, Vector& slope,
                              const LossForm& /*form*/) {
  slope = hn::Sub(output, target);
  return hn::Mul(constant(0.5F), hn::Mul(slope, slope));
}

HWY_INLINE Vector logistic(Vector score, Vector target, Vector& slope, const LossForm& /*form*/) {
  const Vector small = exp_of_negative(hn::Neg(hn::Abs(score)));
  const Vector above = hn::IfThenElse(hn::Lt(score, constant(0)), small, constant(1));
  slope = hn::Sub(hn::Div(above, hn::Add(constant(1), small)), target);
  return hn::Add(hn::NegMulAdd(score, target, relu(score)), hn::Log1p(Floats(), small));
}

HWY_INLINE Vector pinball(Vector output, Vector target, Vector& slope, const LossForm& form) {
  const Vector miss = hn::Sub(output, target);
  slope = hn::IfThenElse(hn::Gt(miss, constant(0)), constant(1 - form.quantile),
                         constant(-form.quantile));
  return hn::Mul(slope, miss);
}

HWY_INLINE Vector logarithm_of(Vector x) { return hn::Log(Floats(), hn::Max(x, constant(1e-37F))); }

HWY_INLINE Vector poisson(Vector score, Vector count, Vector& slope, const LossForm& form) {
  const Vector miss =
      hn::Sub(hn::Exp(Floats(), hn::Clamp(score, constant(-87), constant(88))), count);
  slope = hn::Mul(miss, constant(form.scale));
  return hn::Mul(hn::MulAdd(count, hn::Sub(logarithm_of(count), score), miss),
                 constant(form.scale));
}

HWY_INLINE Vector tweedie(Vector score, Vector target, Vector& slope, const LossForm& form) {
  const Floats d;
  const float p = form.power;
  const Vector bounded = hn::Clamp(score, constant(-largest_exponent), constant(largest_exponent));
  const Vector rising = hn::Exp(d, hn::Mul(bounded, constant(2 - p)));
  const Vector falling = hn::Mul(target, hn::Exp(d, hn::Mul(bounded, constant(1 - p))));
  slope = hn::Mul(hn::Sub(rising, falling), constant(form.scale));
  Vector loss = hn::Add(hn::Sub(bounded, logarithm_of(target)), hn::Sub(falling, constant(1)));
  if (p < 2) {
    const Vector least = hn::IfThenElseZero(
        hn::Gt(target, constant(0)), hn::Exp(d, hn::Mul(logarithm_of(target), constant(2 - p))));
    loss = hn::MulAdd(
        rising, constant(1 / (2 - p)),
        hn::Mul(hn::MulAdd(least, constant(1 / (p - 2)), falling), constant(1 / (p - 1))));
  }
  return keep_nan(score, hn::Mul(loss, constant(form.scale)));
}

template <Vector (*Loss)(Vector, Vector, Vector&, const LossForm&)>
double entrywise(const LossForm& form, View outputs, ConstView targets, const float* weights) {
  const Floats d;
  Vector sum = hn::Zero(d);
  for (std::size_t j = 0; j < outputs.columns; j += lanes) {
    const auto columns = hn::FirstN(d, std::min(lanes, outputs.columns - j));
    for (std::size_t i = 0; i < outputs.rows; ++i) {
      const Vector target = hn::LoadU(d, &targets(i, j));
      const auto real = hn::AndNot(hn::IsNaN(target), columns);
      const Vector weight = constant(weights != nullptr ? weights[i] : 1.0F);
      Vector slope = hn::Zero(d);
      const Vector loss = Loss(hn::LoadU(d, &outputs(i, j)), target, slope, form);
      sum = hn::MulAdd(weight, hn::IfThenElseZero(real, loss), sum);
      hn::StoreU(hn::IfThenElseZero(real, hn::Mul(slope, weight)), d, &outputs(i, j));
    }
  }
  return hn::GetLane(hn::SumOfLanes(d, sum));
}

double entrywise_loss(const LossForm& form, View scores, ConstView targets, const float* weights) {
  if (form.link == Activation::sigmoid) return entrywise<logistic>(form, scores, targets, weights);
  if (form.link == Activation::exp)
    return (form.power == 1 ? entrywise<poisson> : entrywise<tweedie>)(form, scores, targets,
                                                                       weights);
  return (form.quantile > 0 ? entrywise<pinball> : entrywise<half_square>)(form, scores, targets,
                                                                           weights);
}

}  // namespace
}  // namespace rankstream::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rankstream::kernels {

HWY_EXPORT(softmax);
HWY_EXPORT(cross_entropy);
HWY_EXPORT(entrywise_loss);

void softmax(View scores) { HWY_DYNAMIC_DISPATCH(softmax)(scores); }

double cross_entropy(View scores, const std::uint32_t* labels, const float* weights) {
  return HWY_DYNAMIC_DISPATCH(cross_entropy)(scores, labels, weights);
}

double entrywise_loss(const LossForm& form, View scores, ConstView targets, const float* weights) {
  return HWY_DYNAMIC_DISPATCH(entrywise_loss)(form, scores, targets, weights);
}

}  // namespace rankstream::kernels
#endif
