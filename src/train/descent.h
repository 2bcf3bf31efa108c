#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "train/state.h"

namespace rankstream::training {

/// Gradients and updates for one shape of network on one source of rows, shared out among the
/// threads. Dense and streamed steps both go through it.
class Descent {
 public:
  /// `batch_rows` is the usual number of rows in a call, over all processes.
  Descent(const TrainContext& context, const backprop::Examples& examples,
          const model::Parameters& shape, std::size_t batch_rows);

  /// The sum of the losses of `rows` and of the other processes' rows.
  [[nodiscard]] double loss(const model::Parameters& parameters, features::Rows rows) {
    return differentiate(parameters, rows, 1, false);
  }
  /// The same, keeping its gradient for `gradient` and `update`.
  double differentiate(const model::Parameters& parameters, features::Rows rows,
                       float offset_scale = 1, bool backward = true);
  [[nodiscard]] const model::Parameters& gradient();
  /// Applies the gradient to `parameters` and to their moments.
  void update(const kernels::Update& rule, model::Parameters& parameters, optim::Moments& moments);

 private:
  struct Shard {
    backprop::Pass pass;
    model::Parameters gradient;
    double loss = 0;
  };

  const TrainContext& context_;
  std::vector<std::unique_ptr<Shard>> shards_;
  std::vector<std::vector<const float*>> parts_;  ///< For each layer, every shard's gradient.
  std::size_t update_parts_;
  bool summed_ = false;
};

}  // namespace rankstream::training
