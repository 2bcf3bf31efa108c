#include "model/score.h"

#include <algorithm>
#include <utility>

#include "io/envelope.h"

namespace rankstream::model {

Scorer::Scorer(spec::TargetColumns targets, const spec::Target& target, std::size_t rows,
               std::optional<double> threshold)
    : reader_(std::move(targets), target),
      has_classes_(!target.classes.empty()),
      by_deviance_(target.loss_given && target.loss.kind != LossKind::squared) {
  const std::size_t outputs = target.outputs();
  if (target.task == Task::regress) {
    metrics_ = objective::value_metrics(outputs, target.loss);
  } else {
    metrics_ = has_classes_ ? objective::class_metrics(outputs, rows, target.positive)
                            : objective::label_metrics(outputs, rows, threshold);
  }
}

void Scorer::add(const Predictions& predictions, const RowList& rows) {
  std::vector<double> truths(predictions.columns);
  for (std::size_t place = 0;
       const std::size_t row : spec::rows_with_targets(reader_.columns, rows)) {
    while (rows[place] != row) ++place;
    const std::uint32_t label = has_classes_ ? reader_.label(row) : 0;
    if (label == spec::unknown_class) unknown_labels_.add(row);
    std::ranges::fill(truths, label == spec::unknown_class ? NAN : 0);
    if (label != spec::unknown_class) truths[label] = 1;
    for (std::size_t k = 0; k < truths.size() && !has_classes_; ++k)
      truths[k] = reader_.value(row, k);
    metrics_->add({row, std::span(predictions.values).subspan(place * truths.size(), truths.size()),
                   truths, reader_.columns.weight(row), reader_.columns.exposure(row),
                   has_classes_ ? predictions.classes[place] : 0});
  }
}

Score Scorer::finish(Communicator& processes, Warnings& warnings) {
  processes.merge({&unknown_labels_, 1});
  if (const auto [count, first] = unknown_labels_; count > 0) {
    const spec::TargetColumns& targets = reader_.columns;
    warnings.add(
        "{}: the label {} was not seen in training. Rows with such labels ({}) count as wrong.",
        targets.table->place(first, targets.columns[0]), in_quotes(targets.label(first)), count);
  }
  Score score = metrics_->finish(processes);
  score.by_deviance = by_deviance_;
  return score;
}

io::Json to_json(const Score& score) {
  if (!score.accuracy)
    return RANKSTREAM_JSON(score.rows, score.rmse, score.mae, score.r2, score.deviance,
                           score.total_ratio);
  return RANKSTREAM_JSON(score.rows, score.accuracy, score.confusion, score.log_loss, score.auc,
                         score.f1);
}

void warn_if_useless(const Score& score, std::string_view rows, const Message& remedy,
                     Warnings& warnings) {
  if (score.by_deviance || score.constant_loss == 0 || score.loss() < score.constant_loss) return;
  warnings.add(
      "The {} {} is {:.4g}, no better than the baseline's {:.4g}, which answers every row with {}. "
      "{}",
      rows, score.rmse ? "RMSE" : "log loss", score.loss(), score.constant_loss,
      score.rmse ? "the mean" : "the shares of the classes", remedy);
}

}  // namespace rankstream::model
