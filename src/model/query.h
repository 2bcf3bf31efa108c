#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>

#include "core/warnings.h"
#include "model/model.h"

namespace rankstream::model {

/// Hears a model's predictions, a run of rows at a time and in order.
using Listener = std::function<void(const Predictions&)>;

/// As many rows as keep their numbers to a few megabytes, and all the threads busy.
[[nodiscard]] std::size_t run_rows(std::size_t numbers_per_row);

/// Writes the scores of some rows, on this thread. It codes what the members want, and any `more`.
void find_scores(const Model& model, const encode::TableCoder& coder,
                 std::span<const std::uint32_t> rows, encode::CodedRows& coded, View scores,
                 encode::Wanted more = {false, false, false, false});

/// The answers that follow from scores, which are overwritten, and from the rows' exposures if the
/// model has any.
[[nodiscard]] Predictions to_predictions(View scores, const Model& model,
                                         std::span<const double> exposures);

/// The answers for `rows` of the coder's table. One that overflows is refused.
[[nodiscard]] Predictions evaluate(const Model& model, const encode::TableCoder& coder,
                                   const RowList& rows, const PredictOptions& options,
                                   ThreadPool& pool);

/// Refuses what the model cannot give. `option` is the name that the coverage goes by.
void require_possible(const Model& model, const PredictOptions& options,
                      const Message& option = "`coverage`");

/// The score on `rows` of the coder's table, and on the other processes' rows.
[[nodiscard]] Score score_rows(const Model& model, const encode::TableCoder& coder,
                               const RowList& rows, const spec::TargetColumns& targets,
                               ThreadPool& pool, Communicator& processes, Warnings& warnings);

/// New data matched to a model and checked, so that predicting cannot fail on it later. It goes
/// through a run of rows at a time, in memory that does not grow with the table. The model needs no
/// members until `answer` is called.
class Query {
 public:
  /// With `need_targets`, targets that are absent or unusable are refused; else they are skipped.
  Query(const Dataset& data, const Model& model, bool need_targets, ThreadPool& pool,
        Communicator& processes, Warnings& warnings, const encode::LevelFinders* finders = nullptr);

  /// Gives this process's predictions to `listener`. Returns a score if there are targets.
  std::optional<Score> answer(Warnings& warnings, const Listener& listener = {},
                              const PredictOptions& options = {}) const;
  /// The score of other answers for all the rows, if there are targets.
  [[nodiscard]] std::optional<Score> score(const Predictions& answers) const;
  [[nodiscard]] const encode::TableCoder& coder() const { return coder_; }

 private:
  void for_each_run(std::size_t numbers_per_row,
                    const std::function<void(const RowList&)>& action) const;
  [[nodiscard]] std::size_t count_targets();
  void require_known_labels() const;

  const Model& model_;
  ThreadPool& pool_;
  Communicator& processes_;
  Dataset data_;
  const table::Table& table_;
  encode::TableCoder coder_;
  spec::TargetColumns targets_;
  std::size_t scored_ = 0;
};

[[nodiscard]] Dataset read_rows(const std::filesystem::path& path, const Model& model,
                                const ReadOptions& options);
[[nodiscard]] Predictions predict(const Model& model, const Dataset& data,
                                  const PredictOptions& options);

}  // namespace rankstream::model
