#pragma once

#include <cstddef>
#include <string>

#include "core/matrix.h"
#include "model/parameters.h"

namespace rankstream::training {

/// The controller of full-batch windows. Work is counted in dense steps.
struct Windows {
  std::size_t length = 0;       ///< Of the present or next window.
  std::size_t done = 0;         ///< Steps taken in the present window; 0 between windows.
  std::size_t dense_until = 0;  ///< Steps before this one are exact.
  std::size_t pause = 0;        ///< The length of the last run of exact steps.
  bool retried = false;         ///< The last window was rolled back.
  double first_norm = 0;        ///< Of the first gradient.
  std::size_t tried = 0;        ///< Windows since the last review, with their work and gain.
  double spent = 0;
  double gained = 0;
  double debt = 0;  ///< All work so far, less the steps gained.
};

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
  Windows windows = {};
  std::size_t judged_epoch = 0;  ///< The last at which the validation loss was taken.
  std::size_t best_epoch = 0;
  double best_loss = 0;
};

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
  model::Parameters first_moments = {};  ///< Shaped like whichever is trained.
  model::Parameters second_moments = {};
  model::Parameters best = {};  ///< For early stopping.
  Counters counters = {};
};

}  // namespace rankstream::training
