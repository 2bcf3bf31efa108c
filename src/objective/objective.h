#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/immovable.h"
#include "core/rows.h"
#include "kernels/newton.h"
#include "objective/loss.h"

namespace rankstream::objective {

/// The targets of a block of rows.
struct TargetBlock {
  const std::uint32_t* labels;  ///< If null, `values` has the probabilities of any classes.
  ConstView values;
  const float* weights;    ///< Null if all are 1.
  ConstView offsets = {};  ///< If set, they are added to the scores.
};

/// What a model is to produce for each of some rows.
struct Targets {
  std::vector<std::uint32_t> labels = {};  ///< For classes.
  FloatMatrix values = {};          ///< Else: scaled numbers, or probabilities; NaN where masked.
  std::vector<float> weights = {};  ///< With a mean of 1; empty if all are equal.

  [[nodiscard]] float weight(std::size_t row) const { return weights.empty() ? 1 : weights[row]; }
  [[nodiscard]] Targets subset(std::span<const std::uint32_t> rows) const;
  [[nodiscard]] TargetBlock block(std::size_t first, std::size_t count) const;

  /// Calls action(output, target, weight) for each target that the row has. Classes are indicators.
  template <class Action>
  void for_each(std::size_t row, std::size_t outputs, const Action& action) const {
    for (std::size_t k = 0; k < outputs; ++k) {
      const double target = labels.empty() ? values(row, k) : static_cast<float>(labels[row] == k);
      if (!std::isnan(target)) action(k, target, double{weight(row)});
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

/// A loss, with all that follows from it. A model gives scores, and the link turns them into
/// answers. Rows of scores are padded as a FloatMatrix pads them. Any thread may use an objective.
class Objective : Immovable {
 public:
  virtual ~Objective() = default;

  [[nodiscard]] virtual kernels::LossForm form() const = 0;
  [[nodiscard]] Activation link() const { return form().link; }
  /// Returns the weighted sum of the rows' losses, and replaces the scores with its gradient.
  [[nodiscard]] double gradient(View scores, const TargetBlock& block) const;
  /// The first and second derivatives by each score. Here the matrices are outputs x rows.
  void differentiate(ConstView scores, ConstView targets, const float* weights,
                     kernels::Derivatives out) const {
    kernels::differentiate(form(), scores, targets, weights, out);
  }
  /// How much a target with this mean varies about it.
  [[nodiscard]] virtual double variance(double mean) const = 0;
  /// The scores of the best answer that is the same for all these rows, which have these moments.
  [[nodiscard]] virtual std::vector<double> constant(const Targets& targets, const RowList& rows,
                                                     const Moments& moments) const;

  /// The loss is then the squared error.
  [[nodiscard]] bool is_quadratic() const { return link() == Activation::identity && fits_means(); }
  /// Else it fits a quantile.
  [[nodiscard]] bool fits_means() const { return form().quantile == 0; }

 private:
  [[nodiscard]] virtual double score_of_mean(const Moments& moments, std::size_t output) const {
    return moments.mean(output);
  }
  [[nodiscard]] virtual double take_loss(View scores, const TargetBlock& block) const;
};

/// Cross-entropy for softmax and sigmoid, Poisson's loss for exp, and else half the squared error.
[[nodiscard]] const Objective& objective_for(Activation link);
[[nodiscard]] const Objective& objective_for(Task task);
/// A deviance is divided by that of the targets' mean, as squared errors are by the variance. So
/// one penalty suits rare claims and steady amounts alike. The targets must have a mean of about 1.
[[nodiscard]] std::unique_ptr<const Objective> objective_for(const Loss& loss,
                                                             const Targets& targets);

}  // namespace rankstream::objective
