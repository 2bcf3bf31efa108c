#include "model/score.h"

#include <cmath>
#include <limits>
#include <utility>

namespace rankstream::model {

Scorer::Scorer(features::TargetColumns targets, const features::TargetEncoding& encoding)
    : targets_(std::move(targets)), encoding_(encoding), spreads_(encoding.offset.size()) {
  constexpr std::size_t most_classes = 1000;  // The matrix grows with the square.
  const std::size_t classes = encoding.classes.size();
  if (classes <= most_classes) confusion_.resize(classes * classes);
}

void Scorer::add(const Predictions& predictions, const features::RowList& rows) {
  const features::RowList scored = features::rows_with_targets(targets_, rows);
  const bool classes = encoding_.task == Task::classify;
  const auto labels = classes ? features::class_indices(targets_, scored, encoding_.classes)
                              : std::vector<std::uint32_t>();
  std::size_t place = 0;
  for (std::size_t i = 0; i < scored.size(); ++i) {
    while (rows[place] != scored[i]) ++place;
    ++rows_;
    for (std::size_t k = 0; k < spreads_.size() && !classes; ++k) {
      auto& [mean, squares, missed] = spreads_[k];
      const double truth = targets_.table->at(scored[i], targets_.columns[k]);
      const double before = truth - mean;
      mean += before / static_cast<double>(rows_);
      squares += before * (truth - mean);
      missed += std::pow(truth - predictions.values[place * predictions.columns + k], 2);
    }
    if (!classes) continue;
    const std::size_t guess = predictions.classes[place];
    right_ += guess == labels[i] ? 1 : 0;
    if (labels[i] == features::unknown_class) {
      unknown_labels_.add(scored[i]);
    } else if (!confusion_.empty()) {
      ++confusion_[labels[i] * predictions.columns + guess];
    }
  }
}

Score Scorer::finish(Communicator& processes, Warnings& warnings) {
  return encoding_.task == Task::classify ? class_score(processes, warnings)
                                          : value_score(processes);
}

Score Scorer::class_score(Communicator& processes, Warnings& warnings) {
  features::merge({&unknown_labels_, 1}, processes);
  if (unknown_labels_.count > 0) {
    warnings.add(
        "{}: this label was not seen in training. Rows with such labels ({}) count as wrong.",
        targets_.table->place(unknown_labels_.first, targets_.columns[0]), unknown_labels_.count);
  }
  Score score{.rows = processes.total(rows_)};
  score.accuracy = static_cast<double>(processes.total(right_)) / static_cast<double>(score.rows);
  processes.sum(confusion_);
  const auto classes = std::ssize(encoding_.classes);
  for (auto row = confusion_.begin(); row != confusion_.end(); row += classes)
    score.confusion.emplace_back(row, row + classes);
  return score;
}

Score Scorer::value_score(Communicator& processes) const {
  const std::size_t rows = processes.total(rows_);
  const auto own = static_cast<double>(rows_);
  double missed = 0;
  double explained = 0;
  bool varied = true;
  for (const Spread& spread : spreads_) {
    // Means are taken about one of them, so that a constant target has no spread at all.
    double shift = rows_ > 0 ? spread.mean : -std::numeric_limits<double>::infinity();
    processes.maximum({&shift, 1});
    const double mean = processes.total(own * (spread.mean - shift)) / static_cast<double>(rows);
    const double squares =
        processes.total(spread.squares + own * std::pow(spread.mean - shift - mean, 2));
    const double residual = processes.total(spread.missed);
    missed += residual;
    varied = varied && squares > 0;
    if (varied) explained += 1 - residual / squares;
  }
  const auto outputs = static_cast<double>(spreads_.size());
  return {.rows = rows,
          .rmse = std::sqrt(missed / (static_cast<double>(rows) * outputs)),
          .r2 = varied ? std::optional(explained / outputs) : std::nullopt};
}

}  // namespace rankstream::model
