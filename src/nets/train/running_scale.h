#pragma once

#include <optional>
#include <vector>

#include "model/model.h"
#include "spec/summary.h"

namespace rankstream::training {

/// The scaling of numeric columns and targets, from rows that may arrive in several batches.
struct RunningScale {
  std::optional<Scale> scale = {};  ///< If unset, the first batch decides it.
  double weight = 0;                ///< Of the rows so far.
  std::vector<spec::Summary> inputs = {};
  std::vector<spec::Summary> targets = {};  ///< Empty if they are not scaled.

  /// The data set must have no missing cells.
  void add(const Dataset::Contents& data, const RowList& rows, bool with_targets, ThreadPool& pool);
  /// Sets the constants of a network that has as many inputs and targets.
  void apply(model::Model& network) const;
};

}  // namespace rankstream::training
