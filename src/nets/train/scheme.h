#pragma once

#include <memory>
#include <optional>

#include "nets/stream/projection.h"
#include "nets/stream/rank_policy.h"
#include "nets/train/batch_schedule.h"
#include "nets/train/descent.h"

namespace rankstream::training {

/// The parts of a trainer that a caller may replace. The loss is in the TrainContext.
struct Strategy {
  /// The parts that the settings describe.
  explicit Strategy(const TrainSettings& settings);

  std::shared_ptr<const optim::UpdateRule> rule;
  std::shared_ptr<const stream::RankPolicy> ranks = std::make_shared<stream::GrowthPolicy>();
  stream::WindowPolicy windows;
  optim::EarlyStopping stopping;
  /// If set, a batch's objective is scikit-learn's: its weighted losses plus alpha / 2 times the
  /// squared weights without the biases, all over the batch's weight.
  std::optional<double> alpha;
};

/// Under automatic precision, rounding is given up once it errs by this share of the tolerance.
inline constexpr double rounding_share = 0.5;

/// The objectives of some steps before their updates, each counted once for every row of its batch.
struct StepTotals {
  double loss = 0;
  double penalty = 0;  ///< Only taken under Strategy::alpha.
};

/// A way of advancing a State. It holds nothing but caches, so it may be made anew between any two
/// steps. A state at step 0 needs only its dense weights.
class Scheme {
 public:
  Scheme(const TrainContext& context, const Strategy& strategy, State& state)
      : context_(context), strategy_(strategy), state_(state) {}
  virtual ~Scheme() = default;

  /// Takes a step, and any check that falls due after it.
  virtual void step(const BatchSchedule& batches, StepTotals& totals) = 0;
  /// Takes the check that the report needs, after the last step.
  virtual void finish() {}
  /// The latest steps, which a check may still roll back.
  [[nodiscard]] virtual std::size_t provisional_steps() const { return 0; }
  /// The dense weights before those steps.
  [[nodiscard]] virtual model::Parameters weights() const = 0;
  /// Their mean loss on the training rows, after the last step. If that takes a pass over the rows,
  /// any `listener` hears their scores.
  [[nodiscard]] virtual double loss(const ScoreListener& listener) = 0;
  /// The same weights without a copy, after which the state has none.
  [[nodiscard]] virtual model::Parameters release_weights() { return weights(); }
  /// Unset if the last step was dense.
  [[nodiscard]] virtual std::optional<std::size_t> rank() const = 0;

 protected:
  const TrainContext& context_;
  const Strategy& strategy_;
  State& state_;
  Counters& counters_ = state_.counters;
  stream::ProjectedRows projection_{context_};
};

/// `adam` and `sgd`: steps on a basis that grows when a check finds too much outside it.
[[nodiscard]] std::unique_ptr<Scheme> mini_batch_scheme(const TrainContext& context,
                                                        const Strategy& strategy, State& state);

/// `gd`: windows of steps on a fixed basis, each kept or rolled back by the check at its end.
[[nodiscard]] std::unique_ptr<Scheme> full_batch_scheme(const TrainContext& context,
                                                        const Strategy& strategy, State& state);

}  // namespace rankstream::training
