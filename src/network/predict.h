#pragma once

#include <optional>

#include "core/team.h"
#include "core/warnings.h"
#include "data/dataset.h"
#include "data/table_source.h"
#include "network/network.h"

namespace rankstream::network {

/// The outputs for every row of `source`, which reads `table`; no score.
[[nodiscard]] Predictions evaluate(const Network& network, const data::TableSource& source,
                                   const data::Table& table, Team& team);

/// Compares predictions for `predicted` rows with the targets of those that are among `scored`.
[[nodiscard]] Score score(const Predictions& predictions, const data::RowList& predicted,
                          const data::RowList& scored, const data::TargetColumns& targets,
                          const data::TargetEncoding& encoding, Warnings& warnings);

/// New data matched to a preprocessing and checked, so that predicting cannot fail on it later.
class Query {
 public:
  /// With `need_targets`, targets that are absent or unusable are refused; else they are skipped.
  Query(const Dataset::Contents& data, const data::Preprocessing& preprocessing, bool need_targets,
        Team& team, Warnings& warnings);

  [[nodiscard]] Predictions answer(const Network& network, Team& team, Warnings& warnings) const;

 private:
  void find_targets(const Dataset::Contents& data, const data::Preprocessing& preprocessing);

  const data::Table& table_;
  data::TableSource source_;
  data::TargetColumns targets_;
  data::RowList scored_;
};

}  // namespace rankstream::network
