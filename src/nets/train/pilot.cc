#include "nets/train/pilot.h"

#include <algorithm>
#include <cmath>

#include "nets/train/train.h"

namespace rankstream::training {
namespace {

struct Trial {
  double loss;     // Held out, as a share of the constant answer's.
  bool memorises;  // It is clearly lower on the training rows.
};

Trial try_once(const Dataset& data, TrainOptions options, Regime regime, Communicator& processes) {
  options.epochs = regime.epochs;
  options.l2 = regime.l2;
  options.validation = 0.2;
  options.test.reset();
  options.checkpoint.reset();
  options.on_progress = {};
  options.on_warning = {};
  const TrainReport report = train(data, options, processes);
  const Score& score = *report.validation;
  const bool numbers = score.rmse.has_value();
  const double loss =
      numbers ? 1 - score.r2.value_or(1) : score.loss() / std::max(score.constant_loss, 1e-9);
  const auto outputs = static_cast<double>(report.network.contents().outputs());
  const double held_out = numbers ? loss * outputs / 2 : score.loss();
  return {processes.from_root(loss), processes.from_root(report.loss / held_out) < 0.9};
}

// A fifth of a few rows says little, so those are split several times.
Trial try_regime(const Dataset& data, TrainOptions options, Regime regime,
                 Communicator& processes) {
  const std::size_t splits = std::clamp<std::size_t>(600 / data.rows(), 1, 5);
  Trial mean{0, true};
  for (std::size_t k = 0; k < splits; ++k, ++options.seed) {
    const Trial own = try_once(data, options, regime, processes);
    mean = {mean.loss + own.loss / static_cast<double>(splits), mean.memorises && own.memorises};
  }
  return mean;
}

}  // namespace

std::vector<Regime> regimes_for(const TrainOptions& options, const TrainSettings& usual,
                                const EncodedRows& rows) {
  std::vector<Regime> regimes{{usual.epochs, usual.l2}};
  const bool settled = options.epochs || options.l2 || options.weight_decay > 0 ||
                       options.dropout > 0 || options.init || usual.validation > 0 ||
                       options.optimizer != Optimizer::adam || options.rank;
  const bool ordinary = usual.scale == Scale::standard && rows.training.total >= 30 &&
                        rows.training.total <= 200'000 && !options.balance_classes &&
                        options.class_weights.empty();
  if (settled || !ordinary) return regimes;
  for (const double factor : {1, 4, 16, 64, 256})
    regimes.push_back({divide_up(usual.epochs, 8), factor * usual.l2});
  return regimes;
}

Regime choose_regime(const Dataset& data, const TrainOptions& options,
                     const std::vector<Regime>& regimes, Communicator& processes) {
  if (regimes.size() == 1) return regimes[0];
  const Trial first = try_regime(data, options, regimes[1], processes);
  constexpr double clear_signal = 0.4;
  if (first.loss < clear_signal) return regimes[0];
  std::size_t best = 1;
  double least = first.loss;
  for (std::size_t k = 2; k < regimes.size() && best + 1 == k; ++k) {
    const double loss = try_regime(data, options, regimes[k], processes).loss;
    if (loss < least) std::tie(best, least) = std::pair(k, loss);
  }
  // A short run that has not begun to memorise may only be too short.
  if (first.memorises && best > 1) return regimes[best];
  return regimes[try_regime(data, options, regimes[0], processes).loss < least ? 0 : best];
}

}  // namespace rankstream::training
