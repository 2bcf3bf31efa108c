#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include "model/parameters.h"
#include "train/course.h"
#include "train/job.h"
#include "train/state.h"

namespace rankstream::training {

/// A way of advancing a State. It holds nothing but caches, so it may be made anew between any two
/// steps. A state at step 0 needs only its dense weights.
class Scheme {
 public:
  Scheme() = default;
  Scheme(const Scheme&) = delete;
  Scheme& operator=(const Scheme&) = delete;
  virtual ~Scheme() = default;

  /// Takes a step, and any check that falls due after it.
  virtual void step() = 0;
  /// Takes the check that the report needs, after the last step.
  virtual void finish() = 0;
  /// The dense weights after the last step that cannot be rolled back.
  [[nodiscard]] virtual model::Parameters weights() const = 0;
  /// Their mean loss on the training rows.
  [[nodiscard]] virtual double loss() = 0;
  /// Unset if the last step was dense.
  [[nodiscard]] virtual std::optional<std::size_t> rank() const = 0;
};

/// `adam` and `sgd`: steps on a basis that grows when a check finds too much outside it.
[[nodiscard]] std::unique_ptr<Scheme> mini_batch_scheme(const Job& job, State& state,
                                                        Course& course);

/// `gd`: windows of steps on a fixed basis, each kept or rolled back by the check at its end.
[[nodiscard]] std::unique_ptr<Scheme> full_batch_scheme(const Job& job, State& state);

}  // namespace rankstream::training
