#pragma once

#include <functional>
#include <optional>

#include "core/thread_pool.h"
#include "core/warnings.h"
#include "features/dataset.h"
#include "features/preprocessing.h"
#include "rankstream/network.h"

namespace rankstream::model {

/// Hears a model's predictions, a run of rows at a time and in order.
using Listener = std::function<void(const Predictions&)>;
/// Gives all of a data set's predictions to the listener, and returns a score if there are targets.
using Answerer = std::function<std::optional<Score>(Warnings&, const Listener&)>;

/// As many rows as keep their numbers to a few megabytes, and all the threads busy.
[[nodiscard]] std::size_t run_rows(std::size_t numbers_per_row);

/// Predictions of zero, for `store` to fill.
[[nodiscard]] Predictions blank_predictions(std::size_t rows,
                                            const features::TargetEncoding& encoding);
/// Stores a model's outputs, from row `first` on: probabilities as they are, and numbers unscaled.
void store(ConstView outputs, std::size_t first, const features::TargetEncoding& encoding,
           Predictions& predictions);
/// Refuses predictions for `rows` of `table` that are not finite.
void require_finite(const Predictions& predictions, const features::Table& table,
                    const features::RowList& rows);
/// All that `answer` gives, in one piece.
[[nodiscard]] Predictions collect(std::size_t rows, std::size_t columns, const Answerer& answer,
                                  Warnings& warnings);

/// New data, as any kind of model goes through it: a run of rows at a time, in memory that does not
/// grow with the table.
class Query {
 public:
  using Evaluate = std::function<Predictions(const features::RowList&)>;

  Query(const Dataset::Contents& data, Communicator& processes)
      : data_(data), processes_(processes) {}

  /// Calls `action` with runs of this process's rows.
  void for_each_run(std::size_t numbers_per_row,
                    const std::function<void(const features::RowList&)>& action) const;
  /// With `needed`, targets that are absent or unusable are refused; else they are skipped.
  void find_targets(const features::Schema& schema, const features::TargetEncoding& encoding,
                    bool needed, Warnings& warnings);
  /// Returns a score if there are targets.
  std::optional<Score> answer(const features::TargetEncoding& encoding, std::size_t numbers_per_row,
                              const Evaluate& evaluate, Warnings& warnings,
                              const Listener& listener) const;

 private:
  [[nodiscard]] std::size_t count_targets(const features::Schema& schema, Task task);
  void require_known_labels(const std::vector<features::Label>& classes) const;

  const Dataset::Contents& data_;
  Communicator& processes_;
  features::TargetColumns targets_;
  std::size_t scored_ = 0;
};

}  // namespace rankstream::model
