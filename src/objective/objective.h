#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "kernels/newton.h"
#include "objective/metrics.h"

namespace rankstream::objective {

/// What a model is to produce for each of some rows.
struct Targets {
  std::vector<std::uint32_t> labels = {};  ///< For classes.
  FloatMatrix values = {};          ///< Else: scaled numbers, or probabilities; NaN where masked.
  std::vector<float> weights = {};  ///< With a mean of 1; empty if all are equal.

  [[nodiscard]] Targets subset(std::span<const std::uint32_t> rows) const;

  /// Calls action(output, target, weight) for each target that the row has. Classes are indicators.
  template <class Action>
  void for_each(std::size_t row, std::size_t outputs, const Action& action) const {
    const double weight = weights.empty() ? 1 : weights[row];
    for (std::size_t k = 0; k < outputs; ++k) {
      const double target = labels.empty() ? values(row, k) : static_cast<float>(labels[row] == k);
      if (!std::isnan(target)) action(k, target, weight);
    }
  }
};

/// For each output: the weighted sum of its targets, and the weight of the rows that have one.
struct Moments {
  Moments(const Targets& targets, std::size_t outputs, const RowList& rows);
  [[nodiscard]] double mean(std::size_t k) const {
    return weights[k] > 0 ? sums[k] / weights[k] : 0;
  }

  std::vector<double> sums;
  std::vector<double> weights;
};

/// The targets of a block of rows.
struct TargetBlock {
  const std::uint32_t* labels;  ///< If null, `values` has the probabilities of any classes.
  ConstView values;
  const float* weights;    ///< Null if all are 1.
  ConstView offsets = {};  ///< If set, they are added to the scores.
};

/// A loss, with all that follows from it. A model gives scores, and the link turns them into
/// answers. Rows of scores are padded as a FloatMatrix pads them. Any thread may use an objective.
class Objective : Immovable {
 public:
  virtual ~Objective() = default;

  [[nodiscard]] virtual Activation link() const = 0;
  /// Returns the weighted sum of the rows' losses, and replaces the scores with its gradient.
  [[nodiscard]] double gradient(View scores, const TargetBlock& block) const;
  /// The first and second derivatives by each score. Here the matrices are outputs x rows.
  void differentiate(ConstView scores, ConstView targets, const float* weights,
                     kernels::Derivatives out) const {
    kernels::differentiate(link(), scores, targets, weights, out);
  }
  /// How much a target with this mean varies about it.
  [[nodiscard]] virtual double variance(double mean) const = 0;
  /// The score of one output of the best answer that is the same for all rows.
  [[nodiscard]] virtual double constant(const Moments& moments, std::size_t output) const = 0;
  /// For about `rows` rows, over all processes.
  [[nodiscard]] virtual std::unique_ptr<Metrics> metrics(std::size_t outputs,
                                                         std::size_t rows) const;

  /// The loss is then the squared error.
  [[nodiscard]] bool is_quadratic() const { return link() == Activation::identity; }

 private:
  [[nodiscard]] virtual double take_loss(View scores, const TargetBlock& block) const;
};

/// Cross-entropy for softmax and sigmoid, Poisson's loss for exp, and else half the squared error.
[[nodiscard]] const Objective& objective_for(Activation link);
[[nodiscard]] const Objective& objective_for(Task task);

}  // namespace rankstream::objective
