#pragma once

#include "kernels/update.h"
#include "model/parameters.h"
#include "rankstream/train.h"

namespace rankstream::optim {

/// What an update rule remembers, shaped like the weights. A moment that it does not keep is empty.
struct Moments {
  model::Parameters first = {};
  model::Parameters second = {};
  std::size_t earlier_steps = 0;  ///< Taken by earlier runs that handed these moments on.
};

/// An optimizer: it turns a step's number and rate into the coefficients of the update kernel.
class UpdateRule {
 public:
  virtual ~UpdateRule() = default;

  /// How many moments it keeps: 0, 1 or 2.
  [[nodiscard]] virtual std::size_t moments() const = 0;
  /// `step` counts from 1. `update` comes with the gradient's scale and the penalty.
  [[nodiscard]] virtual kernels::Update complete(kernels::Update update, std::size_t step,
                                                 double rate) const = 0;
};

struct Adam final : UpdateRule {
  double first_decay = 0.9;
  double second_decay = 0.999;
  double epsilon = 1e-8;
  /// Add `epsilon` before the second moment's bias is corrected, as scikit-learn does.
  bool uncorrected_epsilon = false;

  [[nodiscard]] std::size_t moments() const override { return 2; }
  [[nodiscard]] kernels::Update complete(kernels::Update update, std::size_t step,
                                         double rate) const override;
};

struct Sgd final : UpdateRule {
  double momentum = 0;
  bool nesterov = false;
  /// Keep the rate inside the velocity, as scikit-learn does: a new rate reaches only new
  /// gradients.
  bool rate_in_velocity = false;

  [[nodiscard]] std::size_t moments() const override { return momentum > 0 ? 1 : 0; }
  [[nodiscard]] kernels::Update complete(kernels::Update update, std::size_t step,
                                         double rate) const override;
};

/// The share of the first rate that is left when the share `done` of the run has passed.
[[nodiscard]] double rate_factor(Schedule schedule, double done);

}  // namespace rankstream::optim
