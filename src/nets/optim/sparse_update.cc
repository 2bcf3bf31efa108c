#include "nets/optim/sparse_update.h"

#include <algorithm>

#include "core/matrix.h"
#include "kernels/cells.h"
#include "kernels/sparse.h"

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

void SparseUpdate::apply(float* row, RowHistory& history, const float* gradient, float square,
                         std::size_t columns) const {
  const double scale = dense_.gradient_scale;
  const float owed = history.owed(clock_);
  if (adaptive_) {
    // The L2 term was part of the gradient in every step since the last, which bounds its pull.
    const double pull = double{dense_.l2} * owed;
    const double pulls =
        pull * pull * kernels::squared_length(row, round_up(columns, vector_floats));
    const double kept = std::exp(log_decay_ * static_cast<float>(step_ - history.step));
    history.second = kept * history.second +
                     ((1 - dense_.second_decay) * scale * scale * square + (1 - kept) * pulls) /
                         static_cast<double>(columns);
    history.speed = 1 / (dense_.root_scale * std::sqrt(history.second) + dense_.epsilon);
  }
  history.step = step_;
  history.clock = clock_;
  kernels::blend_row(owed * history.owed(clock()), row,
                     static_cast<float>(-rate_ * history.speed * scale), gradient, columns);
  history.clock = clock();
}

}  // namespace rankstream::optim
