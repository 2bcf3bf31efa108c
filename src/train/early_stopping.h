#pragma once

#include <optional>

#include "train/descent.h"
#include "train/scheme.h"

namespace rankstream::training {

/// Takes the validation loss after each epoch, and keeps the weights that had the least.
class EarlyStopping {
 public:
  /// Does nothing unless the job has a patience. `held_out` are this process's validation rows.
  EarlyStopping(const Job& job, const backprop::Examples& held_out)
      : job_(job), held_out_(held_out) {}

  /// Call after every step.
  void watch(const Scheme& scheme, State& state);
  [[nodiscard]] bool is_out_of_patience(const State& state) const;

  /// The mean loss on the held-out rows, when it was last taken.
  [[nodiscard]] std::optional<double> latest() const { return latest_; }

 private:
  const Job& job_;
  backprop::Examples held_out_;
  std::optional<Descent> judge_;
  std::size_t rows_ = 0;
  std::optional<double> latest_;
};

}  // namespace rankstream::training
