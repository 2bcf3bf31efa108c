#include "nets/train/training_score.h"

#include <algorithm>
#include <cmath>

#include "model/query.h"

namespace rankstream::training {

TrainingScore::TrainingScore(const EncodedRows& rows, Communicator& processes)
    : rows_(rows),
      processes_(processes),
      scorer_(rows.target_columns, rows.model->spec.target, rows.training.total) {}

ScoreListener TrainingScore::listener() {
  return [this](std::size_t first, View scores) {
    const Predictions answers = model::to_predictions(scores, *rows_.model, {});
    if (!std::ranges::all_of(answers.values, [](double x) { return std::isfinite(x); })) return;
    const std::uint32_t* start = &rows_.training.table_rows[first];
    scorer_.add(answers, RowList(start, start + scores.rows));
    heard_ += scores.rows;
  };
}

std::optional<Score> TrainingScore::finish(Warnings& warnings) {
  if (processes_.total(heard_) < rows_.training.total) return std::nullopt;
  return scorer_.finish(processes_, warnings);
}

}  // namespace rankstream::training
