#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include "core/immovable.h"
#include "nets/train/scheme.h"

namespace rankstream::training {

/// Trains one network. The command, `rankstream::train` and the estimators all drive this class,
/// and differ only in the batches that they give it and in when they stop. A trainer made from
/// another's `state()` goes on to the same bytes.
class Trainer : Immovable {
 public:
  /// A new run's state needs only its dense weights. `context` must outlive the trainer.
  Trainer(const TrainContext& context, Strategy strategy, State state);

  /// Takes `steps` steps, or as many as the run has left. `gd` takes every row at the settings'
  /// rate.
  StepTotals advance(std::size_t steps, const BatchSchedule& batches);
  [[nodiscard]] bool is_finished() const { return state_.counters.step == context_.steps(); }
  /// The steps that can no longer be rolled back, and the dense weights after them.
  [[nodiscard]] std::size_t steps() const {
    return state_.counters.step - scheme_->provisional_steps();
  }
  [[nodiscard]] model::Parameters weights() const { return scheme_->weights(); }
  /// Unset if the last step was dense.
  [[nodiscard]] std::optional<std::size_t> rank() const { return scheme_->rank(); }
  /// The mean loss of `weights` on any rows with the same features.
  [[nodiscard]] double mean_loss(const model::Parameters& weights,
                                 const stream::PreparedData& data) const;

  /// Whether an epoch has ended since the last call to `judge`.
  [[nodiscard]] bool has_new_epoch() const;
  /// Shows early stopping the value that the present weights reach. Lower is better.
  void judge(double value);
  [[nodiscard]] bool is_out_of_patience() const { return strategy_.stopping.stops(state_.plateau); }
  [[nodiscard]] optim::Plateau& plateau() { return state_.plateau; }
  /// Those that early stopping kept, or else the present ones. Throws if they have overflowed.
  [[nodiscard]] model::Parameters best_weights() const;
  /// Their mean loss on the training rows, as in Scheme::loss.
  [[nodiscard]] double best_loss(const ScoreListener& listener = {});

  /// Takes the last check, and reports what the steps did. The caller adds losses and scores.
  [[nodiscard]] TrainReport finish(Network network);
  /// The best weights, unchecked and without a copy. No more may be asked of the trainer.
  [[nodiscard]] model::Parameters release_weights() {
    return state_.best.empty() ? scheme_->release_weights() : state_.best;
  }

  /// The weights of a dense run, for a caller that shrinks or averages them between steps. The rows
  /// that take sparse steps may still owe some decay.
  [[nodiscard]] model::Parameters& dense_weights() { return state_.dense; }
  [[nodiscard]] const State& state() const { return state_; }
  [[nodiscard]] const TrainContext& context() const { return context_; }

 private:
  const TrainContext& context_;
  Strategy strategy_;
  State state_;
  std::unique_ptr<Scheme> scheme_;
};

/// The rank whose projected rows a trainer will hold at first, or 0.
[[nodiscard]] std::size_t opening_rank(const TrainContext& context, const Strategy& strategy,
                                       const State& state);

}  // namespace rankstream::training
