#include "nets/train/trainer.h"

#include "nets/train/descent.h"
#include "nets/train/divergence.h"

namespace rankstream::training {

Strategy::Strategy(const TrainSettings& settings) : stopping{settings.patience} {
  optim::Sgd sgd;
  sgd.momentum = settings.momentum;
  rule = std::make_shared<optim::Sgd>(sgd);
  if (settings.optimizer == Optimizer::adam) rule = std::make_shared<optim::Adam>();
}

std::size_t opening_rank(const TrainContext& context, const Strategy& strategy,
                         const State& state) {
  if (!state.is_new() || !context.settings.tolerance) return state.basis.columns();
  if (context.sparse_steps || (context.given_start && context.settings.weight_decay > 0)) return 0;
  return context.settings.optimizer == Optimizer::gd ? strategy.windows.first_rank(context)
                                                     : strategy.ranks->first_rank(context);
}

Trainer::Trainer(const TrainContext& context, Strategy strategy, State state)
    : context_(context),
      strategy_(std::move(strategy)),
      state_(std::move(state)),
      scheme_((context.settings.optimizer == Optimizer::gd ? full_batch_scheme : mini_batch_scheme)(
          context, strategy_, state_)) {}

StepTotals Trainer::advance(std::size_t steps, const BatchSchedule& batches) {
  StepTotals totals;
  for (; steps > 0 && !is_finished(); --steps) scheme_->step(batches, totals);
  return totals;
}

double Trainer::mean_loss(const model::Parameters& weights,
                          const stream::PreparedData& data) const {
  return total_loss(context_, data.examples(), weights) / static_cast<double>(data.total_rows);
}

bool Trainer::has_new_epoch() const {
  return scheme_->provisional_steps() == 0 &&
         steps() / context_.steps_per_epoch() > state_.plateau.epoch;
}

void Trainer::judge(double value) {
  const bool least =
      strategy_.stopping.observe(state_.plateau, steps() / context_.steps_per_epoch(), value);
  if (least && strategy_.stopping.keep_best) state_.best = weights();
}

model::Parameters Trainer::best_weights() const {
  model::Parameters best = state_.best.empty() ? weights() : state_.best;
  if (const double size = best.squared_norm(); !std::isfinite(size))
    diverged(context_, state_.counters, state_.counters.step, size);
  return best;
}

double Trainer::best_loss(const ScoreListener& listener) {
  return state_.best.empty() ? scheme_->loss(listener) : mean_loss(state_.best, context_.data);
}

TrainReport Trainer::finish(Network network) {
  scheme_->finish();
  const Counters& counters = state_.counters;
  std::optional<double> tolerance = context_.settings.tolerance;
  if (tolerance) tolerance = window_tolerance(context_, state_.windows);
  return {.network = std::move(network),
          .settings = context_.settings,
          .rows = context_.total_rows,
          .features = context_.features(),
          .steps = steps(),
          .streamed_steps = counters.streamed_steps,
          .rank = rank(),
          .note = counters.note,
          .tolerance = tolerance,
          .error = counters.error,
          .worst_error = counters.worst_error,
          .tolerance_met = tolerance ? std::optional(counters.error <= *tolerance) : std::nullopt,
          .checks = counters.checks,
          .sparse_steps = state_.sparse.empty() ? 0 : steps(),
          .precision = step_precision(context_, counters),
          .rounding_error = counters.rounding,
          .remainder_gain = counters.gain};
}

}  // namespace rankstream::training
