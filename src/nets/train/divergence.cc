#include "nets/train/divergence.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "rankstream/error.h"

namespace rankstream::training {
namespace {

// A start that already fits well would make every later loss look huge, so losses are compared with
// at least that of outputs that are all zero.
double baseline_loss(const TrainContext& context) {
  if (context.settings.task == Task::classify) return 1;
  double squares = 0;
  for (const double target : context.data.targets->values.storage())
    squares += std::isnan(target) ? 0 : target * target;
  return context.processes.total(squares) / 2 / static_cast<double>(context.total_rows);
}

}  // namespace

bool has_exploded(const TrainContext& context, Counters& counters, double loss) {
  if (!std::isfinite(loss)) return true;
  if (counters.usual_loss == 0) {
    counters.usual_loss = std::max({loss, baseline_loss(context), 1e-12});
    counters.recent_loss = loss;
  }
  constexpr double explosion = 1e6;
  return loss > explosion * counters.usual_loss;
}

void diverged(const TrainContext& context, const Counters& counters, std::size_t step,
              double loss) {
  const std::string cause = std::isfinite(loss) ? fmt::format("the loss grew from {:.3g} to {:.3g}",
                                                              counters.usual_loss, loss)
                                                : std::string("the loss overflowed");
  refuse<DivergedError>(
      "Training diverged at step {}: {}. Lower the rate (`learning_rate` is {:g}; try {:g}){}.",
      step, cause, context.settings.learning_rate, context.settings.learning_rate / 10,
      Message(context.settings.scale == Scale::none ? ", or scale the inputs with `scale=standard`"
                                                    : ""));
}

void count_step(const TrainContext& context, Counters& counters, double loss) {
  if (has_exploded(context, counters, loss)) diverged(context, counters, counters.step + 1, loss);
  // Early on the loss falls quickly, so the mean looks back over about a fifth of the steps.
  const auto taken = static_cast<double>(counters.step);
  const double memory = context.steps_per_epoch() > 1 ? std::min(taken / (taken + 5), 0.98) : 0;
  counters.recent_loss = memory * counters.recent_loss + (1 - memory) * loss;
  ++counters.step;
}

}  // namespace rankstream::training
