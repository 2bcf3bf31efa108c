#include "model/score.h"
#include "core/text.h"

#include <cmath>
#include <limits>
#include <utility>

namespace rankstream::model {
namespace {

double surprise(double probability) { return -std::log(std::max(probability, 1e-15)); }

}  // namespace

Scorer::Scorer(features::TargetColumns targets, const features::TargetEncoding& encoding,
               std::size_t rows)
    : targets_(std::move(targets)),
      encoding_(encoding),
      first_judged_(encoding.classes.size() == 2 ? 1 : 0),
      counts_(encoding.outputs() * kinds_of_count),
      truths_(encoding.outputs()),
      area_(encoding.outputs() - first_judged_, encoding.task == Task::regress ? 0 : rows),
      spreads_(encoding.offset.size()) {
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
    const auto values =
        std::span(predictions.values).subspan(place * predictions.columns, predictions.columns);
    if (classes) {
      add_class(scored[i], labels[i], predictions.classes[place], values);
    } else if (encoding_.task == Task::multilabel) {
      add_labels(scored[i], values);
    } else {
      add_values(scored[i], values);
    }
  }
}

void Scorer::add_class(std::size_t row, std::uint32_t label, std::size_t guess,
                       std::span<const double> probabilities) {
  ++count(guess, predicted);
  if (label == features::unknown_class) {
    unknown_labels_.add(row);
    return;
  }
  ++count(label, actual);
  if (guess == label) {
    ++right_;
    ++count(label, hits);
  }
  if (!confusion_.empty()) ++confusion_[label * probabilities.size() + guess];
  surprise_ += surprise(probabilities[label]);
  truths_[label] = 1;
  area_.add(row, probabilities.subspan(first_judged_), std::span(truths_).subspan(first_judged_));
  truths_[label] = 0;
}

void Scorer::add_labels(std::size_t row, std::span<const double> probabilities) {
  for (std::size_t k = 0; k < truths_.size(); ++k) {
    const double truth = truths_[k] = features::target_value(targets_, row, k, true);
    if (std::isnan(truth)) continue;
    const double guess = probabilities[k] > 0.5 ? 1 : 0;
    ++count(k, known);
    count(k, actual) += truth;
    count(k, predicted) += guess;
    count(k, hits) += truth * guess;
    right_ += guess == truth ? 1 : 0;
    surprise_ += surprise(truth > 0 ? probabilities[k] : 1 - probabilities[k]);
  }
  area_.add(row, probabilities, truths_);
}

void Scorer::add_values(std::size_t row, std::span<const double> values) {
  for (std::size_t k = 0; k < spreads_.size(); ++k) {
    auto& [count, mean, squares, missed, distance] = spreads_[k];
    const double truth = targets_.table->at(row, targets_.columns[k]);
    if (std::isnan(truth)) continue;
    const double before = truth - mean;
    mean += before / ++count;
    squares += before * (truth - mean);
    missed += std::pow(truth - values[k], 2);
    distance += std::abs(truth - values[k]);
  }
}

Score Scorer::finish(Communicator& processes, Warnings& warnings) {
  return encoding_.task == Task::regress ? value_score(processes)
                                         : class_score(processes, warnings);
}

Score Scorer::class_score(Communicator& processes, Warnings& warnings) {
  features::merge({&unknown_labels_, 1}, processes);
  if (unknown_labels_.count > 0) {
    warnings.add(
        "{}: the label {} was not seen in training. Rows with such labels ({}) count as wrong.",
        targets_.table->place(unknown_labels_.first, targets_.columns[0]),
        in_quotes(features::label_at(targets_, unknown_labels_.first)), unknown_labels_.count);
  }
  Score score{.rows = processes.total(rows_), .auc = area_.finish(processes)};
  processes.sum(confusion_);
  const auto classes = std::ssize(encoding_.classes);
  for (auto row = confusion_.begin(); row != confusion_.end(); row += classes)
    score.confusion.emplace_back(row, row + classes);

  processes.sum(counts_);
  const bool labels = encoding_.task == Task::multilabel;
  double cases = labels ? 0 : static_cast<double>(score.rows - unknown_labels_.count);
  double f1 = 0;
  double judged = 0;
  const auto entropy = [](double part, double whole) {
    return part > 0 ? part * surprise(part / whole) : 0;
  };
  for (std::size_t k = 0; k < truths_.size(); ++k) {
    cases += count(k, known);
    score.constant_loss += entropy(count(k, actual), labels ? count(k, known) : cases) +
                           entropy(count(k, known) - count(k, actual), count(k, known));
    const double mentions = count(k, actual) + count(k, predicted);
    if (k < first_judged_ || mentions == 0) continue;
    f1 += 2 * count(k, hits) / mentions;
    ++judged;
  }
  score.accuracy = static_cast<double>(processes.total(right_)) /
                   (cases + static_cast<double>(unknown_labels_.count));
  score.f1 = f1 / std::max(judged, 1.0);
  const double total = processes.total(surprise_);
  if (cases > 0) score.log_loss = total / cases;
  score.constant_loss /= std::max(cases, 1.0);
  return score;
}

Score Scorer::value_score(Communicator& processes) const {
  Spread all;
  double explained = 0;
  bool varied = true;
  for (const Spread& own : spreads_) {
    // Means are taken about one of them, so that a constant target has no spread at all.
    double shift = own.count > 0 ? own.mean : std::numeric_limits<double>::lowest();
    processes.maximum({&shift, 1});
    const double count = processes.total(own.count);
    const double gap = own.count > 0 ? own.mean - shift : 0;
    const double mean = processes.total(own.count * gap) / std::max(count, 1.0);
    const double squares = processes.total(own.squares + own.count * std::pow(gap - mean, 2));
    const double missed = processes.total(own.missed);
    all.count += count;
    all.squares += squares;
    all.missed += missed;
    all.distance += processes.total(own.distance);
    varied = varied && squares > 0;
    if (varied) explained += 1 - missed / squares;
  }
  const auto outputs = static_cast<double>(spreads_.size());
  return {.rows = processes.total(rows_),
          .rmse = std::sqrt(all.missed / all.count),
          .r2 = varied ? std::optional(explained / outputs) : std::nullopt,
          .mae = all.distance / all.count,
          .constant_loss = std::sqrt(all.squares / all.count)};
}

void warn_if_useless(const Score& score, std::string_view rows, const Message& remedy,
                     Warnings& warnings) {
  if (score.constant_loss == 0 || score.loss() < score.constant_loss) return;
  warnings.add(
      "The {} {} is {:.4g}, no better than the baseline's {:.4g}, which answers every row with {}. "
      "{}",
      rows, score.rmse ? "RMSE" : "log loss", score.loss(), score.constant_loss,
      score.rmse ? "the mean" : "the shares of the classes", remedy);
}

}  // namespace rankstream::model
