#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>

#include "core/warnings.h"
#include "io/json.h"
#include "objective/metrics.h"
#include "spec/targets.h"

namespace rankstream::model {

/// Compares predictions with a table's targets, a run of rows at a time.
class Scorer {
 public:
  /// `rows` is about how many it will be given, over all processes.
  Scorer(spec::TargetColumns targets, const spec::Target& target, std::size_t rows,
         std::optional<double> threshold = {});

  /// `predictions` are for `rows` of the table. Missing targets are passed over.
  void add(const Predictions& predictions, const RowList& rows);
  /// The score over all processes.
  [[nodiscard]] Score finish(Communicator& processes, Warnings& warnings);

 private:
  spec::TargetReader reader_;
  bool has_classes_;
  bool by_deviance_;
  std::unique_ptr<objective::Metrics> metrics_;
  Occurrences unknown_labels_;
};

[[nodiscard]] io::Json to_json(const Score& score);

/// Warns if the score of held-out `rows` (such as "test") is no better than a constant answer's.
void warn_if_useless(const Score& score, std::string_view rows, const Message& remedy,
                     Warnings& warnings);

}  // namespace rankstream::model
