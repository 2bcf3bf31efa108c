#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "backprop/pass.h"
#include "core/communicator.h"
#include "core/thread_pool.h"
#include "rankstream/train.h"
#include "train/costs.h"
#include "train/room.h"

namespace rankstream::training {

/// All that stays the same throughout a run.
struct Job {
  ThreadPool& pool;
  Communicator& processes;
  backprop::Examples examples;  ///< This process's full rows.
  std::size_t total_rows;       ///< Over all processes.
  TrainSettings settings;
  Costs costs;
  bool given_start;  ///< The starting weights are the user's, and must be kept whole.
  Activation output = settings.task == Task::classify ? Activation::softmax : Activation::identity;
  std::size_t first_row = 0;  ///< The place of this process's rows among all.
  Room room = {};

  [[nodiscard]] const features::RowSource& source() const { return *examples.rows; }
  [[nodiscard]] std::size_t features() const { return source().features(); }
  [[nodiscard]] std::size_t steps_per_epoch() const {
    return divide_up(total_rows, settings.batch_size);
  }
  [[nodiscard]] std::size_t steps() const { return settings.epochs * steps_per_epoch(); }
  [[nodiscard]] double tolerance() const { return settings.tolerance.value_or(0); }
  /// Those of `rows`, which count over all processes, that are this process's. Batches and samples
  /// are drawn from all the rows, so they are the same however many processes there are.
  [[nodiscard]] std::vector<std::uint32_t> own_among(std::span<const std::uint32_t> rows) const {
    const Range own{first_row, source().rows()};
    std::vector<std::uint32_t> found;
    for (const std::uint32_t row : rows) {
      if (own.contains(row)) found.push_back(static_cast<std::uint32_t>(row - first_row));
    }
    return found;
  }
  [[nodiscard]] std::vector<Activation> activations() const {
    std::vector<Activation> all(settings.hidden.size(), settings.activation);
    all.push_back(output);
    return all;
  }
};

}  // namespace rankstream::training
