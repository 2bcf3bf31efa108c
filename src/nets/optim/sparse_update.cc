#include "nets/optim/sparse_update.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace rankstream::optim {

// Momentum adds a gradient up 1 / (1 - decay) times. At a decay of 1 it never ends, so that is cut
// off.
SparseUpdate::SparseUpdate(const kernels::Update& dense, bool adaptive, double rate,
                           std::size_t step, DecayClock clock)
    : dense_(dense),
      adaptive_(adaptive),
      rate_(adaptive ? rate : dense.rate / std::max(1.0 - dense.first_decay, 1e-3)),
      step_(static_cast<double>(step)),
      clock_(clock),
      tick_{adaptive ? rate_ * dense.l2 : -std::log1p(-std::min(rate_ * dense.l2, 1 - 1e-9)),
            -std::log1p(-double{dense.decay})},
      log_decay_(std::log(std::max(dense.second_decay, 1e-30F))) {}

// Each stage takes several features, so that none waits for its own divisions and powers.
void SparseUpdate::apply(kernels::FeatureEntries batch, ConstView deltas, View gradients,
                         std::span<RowHistory> histories, View weights) const {
  const float scale = dense_.gradient_scale;
  const float fresh = (1 - dense_.second_decay) * scale * scale;
  const float per_column = 1 / static_cast<float>(weights.columns);
  for (std::size_t first = 0; first < batch.features.size(); first += vector_floats) {
    const std::size_t count = std::min(vector_floats, batch.features.size() - first);
    const std::span features = batch.features.subspan(first, count);
    for (const std::uint32_t feature : features) __builtin_prefetch(&histories[feature]);
    std::array<kernels::FeatureLanes, 6> numbers{};
    auto& [gradient_squares, weight_squares, owed, kept, keep, rate] = numbers;
    kernels::gather_gradients(batch, first, deltas, weights, gradients.row_range(0, count),
                              gradient_squares, weight_squares);
    for (std::size_t k = 0; k < count; ++k) {
      const RowHistory& history = histories[features[k]];
      owed[k] = keep[k] = history.debt(clock_);
      kept[k] = log_decay_ * static_cast<float>(step_ - history.step);
    }
    kernels::exponentiate(owed);
    kernels::exponentiate(kept);
    for (std::size_t k = 0; k < count && adaptive_; ++k) {
      RowHistory& history = histories[features[k]];
      // The L2 term was part of the gradient in every step since the last, which bounds its pull.
      const float pull = dense_.l2 * owed[k];
      const float added =
          fresh * gradient_squares[k] + (1 - kept[k]) * pull * pull * weight_squares[k];
      const float second = kept[k] * static_cast<float>(history.second) + added * per_column;
      history.second = second;
      history.speed = 1 / (dense_.root_scale * std::sqrt(second) + dense_.epsilon);
    }
    for (std::size_t k = 0; k < count; ++k) {
      RowHistory& history = histories[features[k]];
      history.step = step_;
      history.clock = clock();
      keep[k] -= static_cast<float>(history.speed * tick_.l2 + tick_.decay);
      rate[k] = static_cast<float>(-rate_ * history.speed * scale);
    }
    kernels::exponentiate(keep);
    kernels::step_rows(features, keep, rate, gradients, weights);
  }
}

}  // namespace rankstream::optim
