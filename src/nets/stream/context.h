#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "core/communicator.h"
#include "core/thread_pool.h"
#include "kernels/integers.h"
#include "nets/stream/costs.h"
#include "nets/stream/memory_budget.h"
#include "nets/stream/prepared_data.h"

namespace rankstream::stream {

/// The size and the settings of a run. A policy decides from these alone.
struct Workload {
  TrainSettings settings;
  std::size_t total_rows;  ///< Over all processes.
  Costs costs;
  bool given_start = false;  ///< The starting weights are the user's, and must be kept whole.
  MemoryBudget memory = {};
  bool may_loosen = false;    ///< The tolerance is `gd`'s default, and not the user's.
  bool sparse_steps = false;  ///< Mini-batches touch only the weights of their rows' entries.

  [[nodiscard]] std::size_t features() const { return costs.features(); }
  [[nodiscard]] std::size_t steps_per_epoch() const {
    return divide_up(total_rows, settings.batch_size);
  }
  [[nodiscard]] std::size_t steps() const { return settings.epochs * steps_per_epoch(); }
  /// The rows that all the steps take.
  [[nodiscard]] double visits() const { return static_cast<double>(settings.epochs * total_rows); }
  [[nodiscard]] double tolerance() const { return settings.tolerance.value_or(0); }
};

[[nodiscard]] inline bool may_use_integers(const TrainSettings& settings, double least_tolerance) {
  return (settings.auto_precision || settings.precision != StepPrecision::float32) &&
         settings.tolerance >= least_tolerance && kernels::has_integer_products();
}

/// Whether rows of bytes are projected with integer products, which err by 1e-5 or so.
[[nodiscard]] inline bool projects_in_integers(const TrainSettings& settings,
                                               const encode::RowSource& rows) {
  return may_use_integers(settings, 1e-3) && rows.has_bytes();
}

/// For sums over sampled rows. The 3e-4 that int16 errs by is far below the noise of any sample.
/// It is relative to a whole row, so it needs features that have been scaled.
[[nodiscard]] inline StepPrecision sampling_precision(const TrainSettings& settings) {
  return settings.scale != Scale::none && may_use_integers(settings, 1e-2) ? StepPrecision::int16
                                                                           : StepPrecision::float32;
}

/// All that stays the same throughout a run.
struct TrainContext : Workload {
  /// The objective is the task's, until the caller replaces it.
  TrainContext(ThreadPool& threads, Communicator& group, PreparedData rows,
               const TrainSettings& chosen, const model::Parameters& shape)
      : Workload{chosen, rows.total_rows,
                 Costs(shape, chosen, projects_in_integers(chosen, *rows.rows))},
        pool(threads),
        processes(group),
        data(std::move(rows)),
        objective(&objective::objective_for(chosen.task)) {}

  [[nodiscard]] const encode::RowSource& source() const { return *data.rows; }
  [[nodiscard]] std::vector<Activation> activations() const {
    std::vector<Activation> all(settings.hidden.size(), settings.activation);
    all.push_back(objective->link());
    return all;
  }

  ThreadPool& pool;
  Communicator& processes;
  PreparedData data;
  const objective::Objective* objective;
};

/// Whether they are projected on a basis that is rounded to 8 bits, which is twice as quick again.
/// It leans by about 0.01, which only a short run can allow. Every process must ask.
[[nodiscard]] inline bool projects_in_bytes(const TrainContext& context) {
  const bool able = context.costs.in_integers() && kernels::has_byte_products();
  return context.settings.tolerance >= 0.03 && context.settings.scale == Scale::shared &&
         !context.given_start && context.processes.least(able ? 1 : 0) > 0;
}

}  // namespace rankstream::stream
