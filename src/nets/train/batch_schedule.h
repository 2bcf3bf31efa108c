#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "nets/train/state.h"

namespace rankstream::training {

struct Batch {
  Rows rows;          ///< This process's.
  std::size_t total;  ///< Over all processes.
  double rate;
};

/// Gives the rows and the learning rate of a mini-batch step. The rows last until the next call.
using BatchSchedule = std::function<Batch(std::size_t step)>;

/// Shuffles the rows for each epoch by the seed, and follows the settings' rate and schedule.
[[nodiscard]] BatchSchedule shuffled_batches(const TrainContext& context);

/// The batch of a step, when its epoch takes the rows in `order`.
[[nodiscard]] Batch batch_in_order(const TrainContext& context, std::size_t step,
                                   const std::uint32_t* order, double rate);

}  // namespace rankstream::training
