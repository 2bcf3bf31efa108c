#include "train/early_stopping.h"

#include <cmath>
#include <utility>

namespace rankstream::training {

void EarlyStopping::watch(const Scheme& scheme, State& state) {
  Counters& counters = state.counters;
  const std::size_t epoch = counters.step / job_.steps_per_epoch();
  const bool in_window = counters.windows.done > 0;
  if (!job_.settings.patience || in_window || epoch <= counters.judged_epoch) return;
  counters.judged_epoch = epoch;

  model::Parameters weights = scheme.weights();
  if (!judge_) {
    rows_ = job_.processes.total(held_out_.rows->rows());
    judge_.emplace(job_, held_out_, weights, rows_);
  }
  const double loss = judge_->loss(weights, held_out_.rows->all());
  latest_ = loss / static_cast<double>(rows_);
  if (std::isfinite(loss) && (state.best.empty() || loss < counters.best_loss)) {
    state.best = std::move(weights);
    counters.best_epoch = epoch;
    counters.best_loss = loss;
  }
}

bool EarlyStopping::is_out_of_patience(const State& state) const {
  const Counters& counters = state.counters;
  return job_.settings.patience &&
         counters.judged_epoch - counters.best_epoch >= *job_.settings.patience;
}

}  // namespace rankstream::training
