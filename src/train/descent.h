#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "kernels/update.h"
#include "network/pass.h"
#include "train/job.h"
#include "train/state.h"

namespace rankstream::training {

/// Gradients and updates for one shape of network on one source of rows, shared out among the
/// threads. Dense and streamed steps both go through it.
class Descent {
 public:
  /// `batch_rows` is the usual number of rows in a call, over all workers.
  Descent(const Job& job, const network::Examples& examples, const network::Parameters& shape,
          std::size_t batch_rows);

  /// The sum of the losses of `rows` and of the other workers' rows.
  [[nodiscard]] double loss(const network::Parameters& parameters, data::Rows rows,
                            float offset_scale = 1);
  /// The same, keeping its gradient for `gradient` and `update`.
  double differentiate(const network::Parameters& parameters, data::Rows rows,
                       float offset_scale = 1);
  [[nodiscard]] const network::Parameters& gradient();
  /// Applies the gradient to `parameters` and to the state's moments.
  void update(const kernels::UpdateRule& rule, network::Parameters& parameters, State& state);

 private:
  struct Shard {
    network::Pass pass;
    network::Parameters gradient;
    double loss = 0;
  };

  template <class Action>
  double over_shards(const network::Parameters& parameters, data::Rows rows, float offset_scale,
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
void reset_moments(const Job& job, const network::Parameters& trained, State& state);

inline constexpr double adam_second_decay = 0.999;

}  // namespace rankstream::training
