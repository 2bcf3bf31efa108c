#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "nets/train/state.h"

namespace rankstream::training {

/// A way of sharing a step's gradient and update out among the threads.
class Stepper {
 public:
  virtual ~Stepper() = default;

  /// Returns the sum of the losses of `rows` and of the other processes' rows, and keeps what
  /// `update` needs of its gradient.
  virtual double differentiate(const model::Parameters& parameters, Rows rows) = 0;
  /// Applies that gradient to `parameters` and to the state's moments.
  virtual void update(const kernels::Update& rule, double rate, model::Parameters& parameters,
                      State& state) = 0;
};

/// Each thread takes some rows and makes a whole gradient, which the update adds up.
class Descent final : public Stepper {
 public:
  /// `batch_rows` is the usual number of rows in a call, over all processes. Only as many rows of
  /// each layer as `shape` has are updated.
  Descent(const TrainContext& context, const backprop::Examples& examples,
          const model::Parameters& shape, std::size_t batch_rows);

  double differentiate(const model::Parameters& parameters, Rows rows) override {
    return differentiate(parameters, rows, 1);
  }
  double differentiate(const model::Parameters& parameters, Rows rows, float offset_scale);
  [[nodiscard]] const model::Parameters& gradient();
  [[nodiscard]] std::size_t shards() const { return shards_.size(); }
  void update(const kernels::Update& rule, double rate, model::Parameters& parameters,
              State& state) override;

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

/// The stepper for mini-batches of a network of this shape.
[[nodiscard]] std::unique_ptr<Stepper> stepper_for(const TrainContext& context,
                                                   const backprop::Examples& examples,
                                                   const model::Parameters& shape);

/// Into how many shards a batch of this process's `rows` is cut.
[[nodiscard]] std::size_t shard_count(const TrainContext& context, std::size_t rows,
                                      std::size_t inputs);

/// Updates `rows` of a layer's matrix, whose first holds the biases. `gradients` start at the row
/// `gradient_row`.
void update_rows(const kernels::Update& rule, model::Parameters& parameters, State& state,
                 std::size_t layer, Range rows, std::span<const float* const> gradients,
                 std::size_t gradient_row);

/// Hears the scores of this process's rows from `first` on, and may overwrite them.
using ScoreListener = std::function<void(std::size_t first, View scores)>;

/// The sum of the losses of all the rows of all processes.
[[nodiscard]] double total_loss(const TrainContext& context, const backprop::Examples& examples,
                                const model::Parameters& parameters,
                                const ScoreListener& listener = {});

/// Whether two forms of the same rows give a sample of them the same loss, to 3 parts in 10,000.
/// Of few rows it is false, as the answer would save nothing.
[[nodiscard]] bool losses_agree(const TrainContext& context, const backprop::Examples& quick,
                                const backprop::Examples& exact,
                                const model::Parameters& parameters);

}  // namespace rankstream::training
