#pragma once

#include <functional>
#include <optional>

#include "core/thread_pool.h"
#include "core/warnings.h"
#include "features/dataset.h"
#include "features/table_source.h"
#include "model/network.h"

/// Everything here takes a run of rows at a time, in memory that does not grow with the table.
namespace rankstream::model {

/// The score on `rows` of a table, and on the other processes' rows.
[[nodiscard]] Score score_rows(const Network& network, const features::Table& table,
                               const features::RowList& rows,
                               const features::TargetColumns& targets, ThreadPool& pool,
                               Communicator& processes, Warnings& warnings);

/// New data matched to a preprocessing and checked, so that predicting cannot fail on it later.
class Query {
 public:
  using Listener = std::function<void(const Predictions&)>;

  /// With `need_targets`, targets that are absent or unusable are refused; else they are skipped.
  Query(const Dataset::Contents& data, const features::Preprocessing& preprocessing,
        bool need_targets, ThreadPool& pool, Communicator& processes, Warnings& warnings);

  /// Gives this process's predictions to `listener` in order. Returns a score if there are targets.
  std::optional<Score> answer(const Network& network, Warnings& warnings,
                              const Listener& listener = {});

 private:
  void for_each_run(std::size_t numbers_per_row, const std::function<void()>& action);
  [[nodiscard]] std::size_t find_targets(const Dataset::Contents& data,
                                         const features::Preprocessing& preprocessing);

  const features::Table& table_;
  ThreadPool& pool_;
  Communicator& processes_;
  features::TableSource source_;
  features::TargetColumns targets_;
  std::size_t scored_ = 0;
};

}  // namespace rankstream::model
