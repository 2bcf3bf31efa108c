#pragma once

#include <cstddef>
#include <vector>

#include "features/audit.h"
#include "features/targets.h"
#include "rankstream/network.h"

namespace rankstream::model {

/// Compares predictions with their targets, a run of rows at a time.
class Scorer {
 public:
  Scorer(features::TargetColumns targets, const features::TargetEncoding& encoding);

  /// `predictions` are for `rows` of the table. Rows without a target are passed over.
  void add(const Predictions& predictions, const features::RowList& rows);
  /// The score over all processes.
  [[nodiscard]] Score finish(Communicator& processes, Warnings& warnings);

 private:
  // Of one target, by Welford's method.
  struct Spread {
    double mean = 0;
    double squares = 0;
    double missed = 0;
  };

  [[nodiscard]] Score class_score(Communicator& processes, Warnings& warnings);
  [[nodiscard]] Score value_score(Communicator& processes) const;

  features::TargetColumns targets_;
  const features::TargetEncoding& encoding_;
  std::size_t rows_ = 0;
  std::size_t right_ = 0;
  std::vector<double> confusion_;
  features::Occurrences unknown_labels_;
  std::vector<Spread> spreads_;
};

}  // namespace rankstream::model
