#pragma once

#include <span>

#include "kernels/sparse.h"
#include "kernels/update.h"

namespace rankstream::optim {

/// How far a run has pulled its weights towards zero.
struct DecayClock {
  double l2 = 0;     ///< The sum of rate * l2 so far. Each row follows it at its own speed.
  double decay = 0;  ///< The same for decoupled weight decay, which is alike for all rows.
};

/// What a row of weights remembers of the last step that touched it.
struct RowHistory {
  double step = 0;
  DecayClock clock = {};  ///< The run's, after that step.
  double speed = 0;
  double second = 0;  ///< Adam's second moment, as one mean for the whole row.

  /// The logarithm of the factor by which the row should have shrunk since.
  [[nodiscard]] float debt(DecayClock now) const {
    return static_cast<float>(speed * (clock.l2 - now.l2) + (clock.decay - now.decay));
  }
};

/// An optimizer's step for the rows that a batch touches. It has the same stationary points as the
/// dense step. Momentum would spread a gradient over later steps, so all of it is applied at once,
/// and the L2 term's pull on a row is caught up when the row is next used.
class SparseUpdate {
 public:
  /// `dense` is what the other weights get. `rate` is without Adam's corrections for bias.
  SparseUpdate(const kernels::Update& dense, bool adaptive, double rate, std::size_t step,
               DecayClock clock);

  /// The decay clock after this step.
  [[nodiscard]] DecayClock clock() const {
    return {clock_.l2 + tick_.l2, clock_.decay + tick_.decay};
  }
  /// Updates the weights and the histories of the batch's features. `gradients` is room for a
  /// vector's worth of rows.
  void apply(kernels::FeatureEntries batch, ConstView deltas, View gradients,
             std::span<RowHistory> histories, View weights) const;

 private:
  kernels::Update dense_;
  bool adaptive_;
  double rate_;
  double step_;
  DecayClock clock_;
  DecayClock tick_;
  float log_decay_;
};

}  // namespace rankstream::optim
