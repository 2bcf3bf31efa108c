#pragma once

#include <cstddef>
#include <vector>

#include "features/audit.h"
#include "features/targets.h"
#include "model/auc.h"
#include "rankstream/network.h"

namespace rankstream::model {

/// Compares predictions with their targets, a run of rows at a time.
class Scorer {
 public:
  /// `rows` is about how many it will be given, over all processes.
  Scorer(features::TargetColumns targets, const features::TargetEncoding& encoding,
         std::size_t rows);

  /// `predictions` are for `rows` of the table. Missing targets are passed over.
  void add(const Predictions& predictions, const features::RowList& rows);
  /// The score over all processes.
  [[nodiscard]] Score finish(Communicator& processes, Warnings& warnings);

 private:
  // Of one target, by Welford's method.
  struct Spread {
    double count = 0;
    double mean = 0;
    double squares = 0;
    double missed = 0;
    double distance = 0;
  };
  // Counts for one class or label.
  enum Count { known, actual, predicted, hits, kinds_of_count };

  void add_class(std::size_t row, std::uint32_t label, std::size_t guess,
                 std::span<const double> probabilities);
  void add_labels(std::size_t row, std::span<const double> probabilities);
  void add_values(std::size_t row, std::span<const double> values);
  [[nodiscard]] double& count(std::size_t k, Count kind) {
    return counts_[k * kinds_of_count + kind];
  }
  [[nodiscard]] Score class_score(Communicator& processes, Warnings& warnings);
  [[nodiscard]] Score value_score(Communicator& processes) const;

  features::TargetColumns targets_;
  const features::TargetEncoding& encoding_;
  std::size_t first_judged_;  ///< Of two classes, only the second has an AUC and an F1 score.
  std::size_t rows_ = 0;
  std::size_t right_ = 0;
  double surprise_ = 0;
  std::vector<double> confusion_;
  std::vector<double> counts_;
  std::vector<double> truths_;
  RocArea area_;
  features::Occurrences unknown_labels_;
  std::vector<Spread> spreads_;
};

/// Warns if the score of held-out `rows` (such as "test") is no better than a constant answer's.
void warn_if_useless(const Score& score, std::string_view rows, const Message& remedy,
                     Warnings& warnings);

}  // namespace rankstream::model
