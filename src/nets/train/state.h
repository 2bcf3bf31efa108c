#pragma once

#include <cstddef>
#include <string>

#include "core/matrix.h"
#include "nets/optim/early_stopping.h"
#include "nets/optim/sparse_update.h"
#include "nets/optim/update_rule.h"
#include "nets/stream/window_policy.h"

namespace rankstream::training {

using stream::TrainContext;

struct Counters {
  std::size_t step = 0;
  std::size_t streamed_steps = 0;
  double usual_loss = 0;  ///< The first step's loss, or that of all-zero outputs if greater.
  double recent_loss = 0;
  std::size_t checks = 0;
  double error = 0;
  double worst_error = 0;
  std::string note = {};  ///< Why steps were dense.
  std::size_t next_check = 0;
  std::size_t next_search = 0;  ///< 0 if no more is planned.
  std::size_t searches = 0;
  double gain = 0;              ///< The most that a search has found.
  double rounding = 0;          ///< The part of `error` that is due to it.
  bool unrounded = false;       ///< Rounding cost too much of the tolerance, and has been given up.
  double loss_at_rounding = 0;  ///< `recent_loss` when `rounding` was measured.
  optim::DecayClock decay_clock = {};  ///< For sparse steps.
};

[[nodiscard]] inline StepPrecision step_precision(const TrainContext& context,
                                                  const Counters& counters) {
  return counters.unrounded ? StepPrecision::float32 : context.settings.precision;
}

/// All that a run changes, and all that a checkpoint holds. The projected rows, the offsets and the
/// order of the rows are caches that follow from it, bit for bit.
///
/// While steps are streamed, `reduced` is trained: its first layer A has a row for each column of
/// the basis V, and stands for W0 + V A. `dense` then holds W0 for mini-batches (if the start was
/// given), and the weights at the start of the window for `gd`.
struct State {
  model::Parameters dense = {};
  model::Parameters reduced = {};  ///< Empty while steps are dense.
  FloatMatrix basis = {};
  optim::Moments moments = {};  ///< Shaped like whichever is trained.
  model::Parameters best = {};  ///< For early stopping.
  Counters counters = {};
  stream::Windows windows = {};
  optim::Plateau plateau = {};
  /// For each direction of the basis, a factor on the rate. Empty if all are 1.
  std::vector<float> rates = {};
  /// For each feature, if steps are sparse. `moments` then cover only the dense features.
  std::vector<optim::RowHistory> sparse = {};

  [[nodiscard]] bool is_new() const { return counters.step + counters.checks == 0; }
};

}  // namespace rankstream::training
