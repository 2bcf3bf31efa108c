#include "fit/trials.h"

namespace rankstream::fitting {

Trials::Trials(const FitData& fit_data, FoldScores scores)
    : data(fit_data), reader(data.target_columns, data.model.spec.target) {
  for (std::size_t fold = 0; fold < scores.size(); ++fold) {
    const RowList& held = data.folds.all[fold].held_out;
    positions.insert(positions.end(), held.begin(), held.end());
    folds.insert(folds.end(), held.size(), static_cast<std::uint8_t>(fold));
    const Predictions own = data.answers(held, data.view(scores[fold]));
    answers.values.insert(answers.values.end(), own.values.begin(), own.values.end());
    answers.classes.insert(answers.classes.end(), own.classes.begin(), own.classes.end());
  }
  answers.rows = positions.size();
  answers.columns = data.outputs();
  rows = data.table_rows(positions);
}

double Trials::truth(std::size_t i, std::size_t k) const {
  if (data.targets.labels.empty()) return reader.value(rows[i], k);
  return data.targets.labels[positions[i]] == k ? 1 : 0;
}

std::size_t Trials::subject(std::size_t i) const {
  if (answers.classes.empty()) return 0;
  return answers.columns == 2 ? data.model.spec.target.positive : answers.classes[i];
}

}  // namespace rankstream::fitting
