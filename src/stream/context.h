#pragma once

#include "core/communicator.h"
#include "core/thread_pool.h"
#include "stream/costs.h"
#include "stream/memory_budget.h"
#include "stream/prepared_data.h"

namespace rankstream::stream {

/// The size and the settings of a run. A policy decides from these alone.
struct Workload {
  TrainSettings settings;
  std::size_t total_rows;  ///< Over all processes.
  Costs costs;
  bool given_start = false;  ///< The starting weights are the user's, and must be kept whole.
  MemoryBudget memory = {};

  [[nodiscard]] std::size_t features() const { return costs.features(); }
  [[nodiscard]] std::size_t steps_per_epoch() const {
    return divide_up(total_rows, settings.batch_size);
  }
  [[nodiscard]] std::size_t steps() const { return settings.epochs * steps_per_epoch(); }
  [[nodiscard]] double tolerance() const { return settings.tolerance.value_or(0); }
};

/// All that stays the same throughout a run.
struct TrainContext : Workload {
  /// The loss is the task's, until the caller replaces it.
  TrainContext(ThreadPool& threads, Communicator& group, PreparedData rows,
               const TrainSettings& chosen, const model::Parameters& shape)
      : Workload{chosen, rows.total_rows, Costs(shape, chosen)},
        pool(threads),
        processes(group),
        data(std::move(rows)),
        loss(backprop::loss_for(chosen.task == Task::classify ? Activation::softmax
                                                              : Activation::identity)) {}

  [[nodiscard]] const features::RowSource& source() const { return *data.rows; }
  [[nodiscard]] std::vector<Activation> activations() const {
    std::vector<Activation> all(settings.hidden.size(), settings.activation);
    all.push_back(loss.output);
    return all;
  }

  ThreadPool& pool;
  Communicator& processes;
  PreparedData data;
  backprop::Loss loss;
};

}  // namespace rankstream::stream
