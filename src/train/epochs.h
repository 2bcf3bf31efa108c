#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "features/dataset.h"
#include "features/table_source.h"
#include "train/course.h"
#include "train/scheme.h"

namespace rankstream::training {

/// Steps as scikit-learn defines them. A batch's objective is the weighted sum of its losses, plus
/// alpha / 2 times the squared norm of the weights without the biases, over the batch's weight.
struct Recipe {
  double alpha = 0;
  bool nesterov = false;
  double first_decay = 0.9;
  double second_decay = 0.999;
  double epsilon = 1e-8;
};

/// What the optimizer carries from one run to the next. All are empty at first.
struct Momentum {
  model::Parameters first = {};
  model::Parameters second = {};
  std::size_t steps = 0;
};

/// Mini-batch training for a caller who chooses each epoch's order and rate, and when to stop.
class Epochs final : private Course {
 public:
  struct Plan {
    /// Of these, the optimizer, `epochs` (the most), batch size, momentum, tolerance and rank
    /// count.
    TrainSettings settings;
    Recipe recipe;
    bool trained;  ///< The start is no random one, so it must be kept whole.
    std::size_t threads;
  };

  /// Trains `start` on the chosen rows, with its preprocessing. Its last activation decides the
  /// loss. Steps are dense if there is `momentum`.
  Epochs(Dataset data, features::RowList rows, Network start, const Plan& plan, Momentum momentum);
  Epochs(const Epochs&) = delete;
  Epochs& operator=(const Epochs&) = delete;
  ~Epochs() override = default;

  /// Takes the rows at the positions in `order`, and returns the mean objective of the batches. A
  /// squared error is averaged over the outputs there, though not in the gradient.
  double run(std::span<const std::uint32_t> order, double rate);

  [[nodiscard]] Network network() const;
  /// Empty after streamed steps, whose moments belong to their basis.
  [[nodiscard]] Momentum momentum() const;
  /// Takes the last check. The loss is the last epoch's.
  [[nodiscard]] TrainReport finish();

 private:
  [[nodiscard]] Batch batch(std::size_t step) override;
  [[nodiscard]] kernels::UpdateRule rule(std::size_t step, const Batch& batch, double loss,
                                         const model::Parameters& trained) override;
  [[nodiscard]] double penalised_norm(const model::Parameters& trained) const;

  Dataset data_;
  Network start_;
  Recipe recipe_;
  ThreadPool pool_;
  Communicator alone_;
  features::TableSource source_;
  double mean_weight_ = 1;
  features::Targets targets_;
  State state_;
  Job job_;
  std::unique_ptr<Scheme> scheme_;
  std::size_t steps_before_;
  const std::uint32_t* order_ = nullptr;
  double rate_ = 0;
  double loss_ = 0;  ///< Sums over the rows of the present epoch.
  double penalty_ = 0;
};

}  // namespace rankstream::training
