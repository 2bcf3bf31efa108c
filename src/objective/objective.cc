#include "objective/objective.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "kernels/activation.h"
#include "kernels/loss.h"

namespace rankstream::objective {
namespace {

class SquaredError final : public Objective {
 public:
  [[nodiscard]] kernels::LossForm form() const override { return {}; }
  [[nodiscard]] double variance(double /*mean*/) const override { return 1; }
};

class Pinball final : public Objective {
 public:
  explicit Pinball(kernels::LossForm form) : form_(form) {}
  [[nodiscard]] kernels::LossForm form() const override { return form_; }
  [[nodiscard]] double variance(double /*mean*/) const override { return 1; }

  // It lies midway between two neighbours, so that it is no one row's target.
  [[nodiscard]] std::vector<double> constant(const Targets& targets, const RowList& rows,
                                             const Moments& moments) const override {
    std::vector<double> quantiles;
    for (std::size_t k = 0; k < moments.sums.size(); ++k) {
      std::vector<std::pair<float, float>> sorted;
      for (const std::size_t row : rows) {
        if (!std::isnan(targets.values(row, k)))
          sorted.emplace_back(targets.values(row, k), targets.weight(row));
      }
      std::ranges::sort(sorted);
      double left = form_.quantile * moments.weights[k];
      std::size_t i = 0;
      while (i + 2 < sorted.size() && left > sorted[i].second + sorted[i + 1].second / 2)
        left -= sorted[i++].second;
      quantiles.push_back(sorted.size() < 2 ? 0
                                            : std::midpoint(sorted[i].first, sorted[i + 1].first));
    }
    return quantiles;
  }

 private:
  kernels::LossForm form_;
};

// Here and below, half a row keeps a logarithm finite.
class Tweedie final : public Objective {
 public:
  explicit Tweedie(kernels::LossForm form) : form_(form) {}
  [[nodiscard]] kernels::LossForm form() const override { return form_; }
  [[nodiscard]] double variance(double mean) const override {
    return std::pow(mean, form_.power) / form_.scale;
  }

 private:
  [[nodiscard]] double score_of_mean(const Moments& moments, std::size_t k) const override {
    return std::log((moments.sums[k] + 0.5) / (moments.weights[k] + 0.5));
  }

  kernels::LossForm form_;
};

class Logistic final : public Objective {
 public:
  [[nodiscard]] kernels::LossForm form() const override { return {Activation::sigmoid}; }
  [[nodiscard]] double variance(double mean) const override { return mean * (1 - mean); }

 private:
  [[nodiscard]] double score_of_mean(const Moments& moments, std::size_t k) const override {
    return std::log((moments.sums[k] + 0.5) / (moments.weights[k] - moments.sums[k] + 0.5));
  }
};

class CrossEntropy final : public Objective {
 public:
  [[nodiscard]] kernels::LossForm form() const override { return {Activation::softmax}; }
  [[nodiscard]] double variance(double mean) const override { return mean * (1 - mean); }

 private:
  [[nodiscard]] double score_of_mean(const Moments& moments, std::size_t k) const override {
    return std::log((moments.sums[k] + 0.5) /
                    (moments.weights[k] / static_cast<double>(moments.sums.size()) + 0.5));
  }
  [[nodiscard]] double take_loss(View scores, const TargetBlock& block) const override {
    if (block.labels != nullptr) return kernels::cross_entropy(scores, block.labels, block.weights);
    kernels::softmax(scores);
    double loss = 0;
    for (std::size_t i = 0; i < scores.rows; ++i) {
      const float weight = block.weights != nullptr ? block.weights[i] : 1;
      for (std::size_t k = 0; k < scores.columns; ++k) {
        loss -= weight * block.values(i, k) * std::log(std::max(scores(i, k), 1e-37F));
        scores(i, k) = weight * (scores(i, k) - block.values(i, k));
      }
    }
    return loss;
  }
};

}  // namespace

Targets Targets::subset(std::span<const std::uint32_t> rows) const {
  Targets chosen{.values = FloatMatrix(rows.size(), values.columns())};
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (!labels.empty()) chosen.labels.push_back(labels[rows[i]]);
    if (!weights.empty()) chosen.weights.push_back(weights[rows[i]]);
    if (!values.empty())
      copy(values.view().row_range(rows[i], 1), chosen.values.view().row_range(i, 1));
  }
  return chosen;
}

TargetBlock Targets::block(std::size_t first, std::size_t count) const {
  return {labels.empty() ? nullptr : &labels[first],
          values.empty() ? ConstView() : values.view().row_range(first, count),
          weights.empty() ? nullptr : &weights[first]};
}

Moments::Moments(const Targets& targets, std::size_t outputs, const RowList& rows)
    : sums(outputs), weights(outputs) {
  for (const std::size_t row : rows) {
    targets.for_each(row, outputs, [&](std::size_t k, double target, double weight) {
      sums[k] += weight * target;
      weights[k] += weight;
    });
  }
}

double Objective::gradient(View scores, const TargetBlock& block) const {
  if (block.offsets.data != nullptr) blend(1, scores, 1, block.offsets);
  return take_loss(scores, block);
}

double Objective::take_loss(View scores, const TargetBlock& block) const {
  return kernels::entrywise_loss(form(), scores, block.values, block.weights);
}

std::vector<double> Objective::constant(const Targets& /*targets*/, const RowList& /*rows*/,
                                        const Moments& moments) const {
  std::vector<double> scores(moments.sums.size());
  for (std::size_t k = 0; k < scores.size(); ++k) scores[k] = score_of_mean(moments, k);
  return scores;
}

std::unique_ptr<const Objective> objective_for(const Loss& loss, const Targets& targets) {
  kernels::LossForm form = form_of(loss);
  if (form.quantile > 0) return std::make_unique<Pinball>(form);
  if (form.link != Activation::exp) return std::make_unique<SquaredError>();
  double sum = 0;
  double count = 0;
  for (std::size_t row = 0; row < targets.values.rows(); ++row) {
    targets.for_each(row, targets.values.columns(), [&](std::size_t /*k*/, double y, double w) {
      sum += w * deviance(loss, std::max(y, 1e-30), 1);
      count += w;
    });
  }
  if (count > 0) form.scale = static_cast<float>(1 / std::max(sum / count, 1e-4));
  return std::make_unique<Tweedie>(form);
}

const Objective& objective_for(Activation link) {
  static const SquaredError squared;
  static const Tweedie poisson({Activation::exp});
  static const Logistic logistic;
  static const CrossEntropy cross_entropy;
  for (const Objective* each :
       std::initializer_list<const Objective*>{&poisson, &logistic, &cross_entropy}) {
    if (each->link() == link) return *each;
  }
  return squared;
}

const Objective& objective_for(Task task) {
  constexpr std::array links{Activation::softmax, Activation::identity, Activation::sigmoid};
  return objective_for(links.at(static_cast<std::size_t>(task)));
}

}  // namespace rankstream::objective
