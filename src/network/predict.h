#pragma once

#include <functional>
#include <optional>

#include "core/team.h"
#include "core/warnings.h"
#include "data/dataset.h"
#include "data/table_source.h"
#include "network/network.h"

/// Everything here takes a run of rows at a time, in memory that does not grow with the table.
namespace rankstream::network {

/// The score on `rows` of a table, and on the other workers' rows.
[[nodiscard]] Score score_rows(const Network& network, const data::Table& table,
                               const data::RowList& rows, const data::TargetColumns& targets,
                               Team& team, Workers& workers, Warnings& warnings);

/// New data matched to a preprocessing and checked, so that predicting cannot fail on it later.
class Query {
 public:
  using Listener = std::function<void(const Predictions&)>;

  /// With `need_targets`, targets that are absent or unusable are refused; else they are skipped.
  Query(const Dataset::Contents& data, const data::Preprocessing& preprocessing, bool need_targets,
        Team& team, Workers& workers, Warnings& warnings);

  /// Gives this worker's predictions to `listener` in order. Returns a score if there are targets.
  std::optional<Score> answer(const Network& network, Warnings& warnings,
                              const Listener& listener = {});

 private:
  void for_each_run(std::size_t numbers_per_row, const std::function<void()>& action);
  [[nodiscard]] std::size_t find_targets(const Dataset::Contents& data,
                                         const data::Preprocessing& preprocessing);

  const data::Table& table_;
  Team& team_;
  Workers& workers_;
  data::TableSource source_;
  data::TargetColumns targets_;
  std::size_t scored_ = 0;
};

}  // namespace rankstream::network
