#pragma once

#include <functional>
#include <optional>

#include "core/thread_pool.h"
#include "core/warnings.h"
#include "features/dataset.h"
#include "features/table_source.h"
#include "model/network.h"
#include "model/query.h"

/// Everything here takes a run of rows at a time, in memory that does not grow with the table.
namespace rankstream::model {

/// The score on `rows` of a table, and on the other processes' rows.
[[nodiscard]] Score score_rows(const Network& network, const features::Table& table,
                               const features::RowList& rows,
                               const features::TargetColumns& targets, ThreadPool& pool,
                               Communicator& processes, Warnings& warnings);

/// New data matched to a preprocessing and checked, so that predicting cannot fail on it later.
class NetworkQuery {
 public:
  /// With `need_targets`, targets that are absent or unusable are refused; else they are skipped.
  NetworkQuery(const Dataset::Contents& data, const features::Preprocessing& preprocessing,
               bool need_targets, ThreadPool& pool, Communicator& processes, Warnings& warnings);

  /// Gives this process's predictions to `listener` in order. Returns a score if there are targets.
  std::optional<Score> answer(const Network& network, Warnings& warnings,
                              const Listener& listener = {});

 private:
  ThreadPool& pool_;
  features::TableSource source_;
  Query query_;
};

}  // namespace rankstream::model
