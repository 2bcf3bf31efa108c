#include "objective/objective.h"

#include <algorithm>
#include <array>

#include "kernels/activation.h"
#include "kernels/loss.h"

namespace rankstream::objective {
namespace {

class SquaredError final : public Objective {
 public:
  [[nodiscard]] Activation link() const override { return Activation::identity; }
  [[nodiscard]] double variance(double /*mean*/) const override { return 1; }
  [[nodiscard]] double constant(const Moments& moments, std::size_t k) const override {
    return moments.mean(k);
  }
};

// Here and below, half a row keeps a logarithm finite.
class Poisson final : public Objective {
 public:
  [[nodiscard]] Activation link() const override { return Activation::exp; }
  [[nodiscard]] double variance(double mean) const override { return mean; }
  [[nodiscard]] double constant(const Moments& moments, std::size_t k) const override {
    return std::log((moments.sums[k] + 0.5) / (moments.weights[k] + 0.5));
  }
};

class Logistic final : public Objective {
 public:
  [[nodiscard]] Activation link() const override { return Activation::sigmoid; }
  [[nodiscard]] double variance(double mean) const override { return mean * (1 - mean); }
  [[nodiscard]] double constant(const Moments& moments, std::size_t k) const override {
    return std::log((moments.sums[k] + 0.5) / (moments.weights[k] - moments.sums[k] + 0.5));
  }
  [[nodiscard]] std::unique_ptr<Metrics> metrics(std::size_t outputs,
                                                 std::size_t rows) const override {
    return class_metrics(outputs, rows, /*exclusive=*/false);
  }
};

class CrossEntropy final : public Objective {
 public:
  [[nodiscard]] Activation link() const override { return Activation::softmax; }
  [[nodiscard]] double variance(double mean) const override { return mean * (1 - mean); }
  [[nodiscard]] double constant(const Moments& moments, std::size_t k) const override {
    return std::log((moments.sums[k] + 0.5) /
                    (moments.weights[k] / static_cast<double>(moments.sums.size()) + 0.5));
  }
  [[nodiscard]] std::unique_ptr<Metrics> metrics(std::size_t outputs,
                                                 std::size_t rows) const override {
    return class_metrics(outputs, rows, /*exclusive=*/true);
  }

 private:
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
  return kernels::entrywise_loss(link(), scores, block.values, block.weights);
}

std::unique_ptr<Metrics> Objective::metrics(std::size_t outputs, std::size_t /*rows*/) const {
  return value_metrics(outputs);
}

const Objective& objective_for(Activation link) {
  static const SquaredError squared;
  static const Poisson poisson;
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
