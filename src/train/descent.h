#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "backprop/pass.h"
#include "kernels/update.h"
#include "train/job.h"
#include "train/state.h"

namespace rankstream::training {

/// Gradients and updates for one shape of network on one source of rows, shared out among the
/// threads. Dense and streamed steps both go through it.
class Descent {
 public:
  /// `batch_rows` is the usual number of rows in a call, over all processes.
  Descent(const Job& job, const backprop::Examples& examples, const model::Parameters& shape,
          std::size_t batch_rows);

  /// The sum of the losses of `rows` and of the other processes' rows.
  [[nodiscard]] double loss(const model::Parameters& parameters, features::Rows rows,
                            float offset_scale = 1);
  /// The same, keeping its gradient for `gradient` and `update`.
  double differentiate(const model::Parameters& parameters, features::Rows rows,
                       float offset_scale = 1);
  [[nodiscard]] const model::Parameters& gradient();
  /// Applies the gradient to `parameters` and to the state's moments.
  void update(const kernels::UpdateRule& rule, model::Parameters& parameters, State& state);

 private:
  struct Shard {
    backprop::Pass pass;
    model::Parameters gradient;
    double loss = 0;
  };

  template <class Action>
  double over_shards(const model::Parameters& parameters, features::Rows rows, float offset_scale,
                     const Action& action);

  const Job& job_;
  std::vector<std::unique_ptr<Shard>> shards_;
  std::vector<std::vector<const float*>> parts_;  ///< For each layer, every shard's gradient.
  std::size_t update_parts_;
  bool summed_ = false;
};

/// The optimizer's rule for step `step` (from 0), for a gradient summed over `rows` rows.
[[nodiscard]] kernels::UpdateRule update_rule(const Job& job, std::size_t step, std::size_t rows);

/// Gives the state the zero moments that the optimizer needs for `trained`.
void reset_moments(const Job& job, const model::Parameters& trained, State& state);

inline constexpr double adam_second_decay = 0.999;

}  // namespace rankstream::training
