#pragma once

#include <cstddef>
#include <vector>

#include "data/audit.h"
#include "data/targets.h"
#include "rankstream/network.h"

namespace rankstream::network {

/// Compares predictions with their targets, a run of rows at a time.
class Scorer {
 public:
  Scorer(data::TargetColumns targets, const data::TargetEncoding& encoding);

  /// `predictions` are for `rows` of the table. Rows without a target are passed over.
  void add(const Predictions& predictions, const data::RowList& rows);
  /// The score over all workers.
  [[nodiscard]] Score finish(Workers& workers, Warnings& warnings);

 private:
  // Of one target, by Welford's method.
  struct Spread {
    double mean = 0;
    double squares = 0;
    double missed = 0;
  };

  [[nodiscard]] Score class_score(Workers& workers, Warnings& warnings);
  [[nodiscard]] Score value_score(Workers& workers) const;

  data::TargetColumns targets_;
  const data::TargetEncoding& encoding_;
  std::size_t rows_ = 0;
  std::size_t right_ = 0;
  std::vector<double> confusion_;
  data::Sightings strangers_;
  std::vector<Spread> spreads_;
};

}  // namespace rankstream::network
