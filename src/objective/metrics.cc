#include "objective/metrics.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "objective/auc.h"

namespace rankstream::objective {
namespace {

double surprise(double probability) { return -std::log(std::max(probability, 1e-15)); }

class ValueMetrics final : public Metrics {
 public:
  explicit ValueMetrics(std::size_t outputs) : spreads_(outputs) {}

  void add(std::size_t /*row*/, std::span<const double> answers,
           std::span<const double> truths) override {
    ++rows_;
    for (std::size_t k = 0; k < spreads_.size(); ++k) {
      auto& [count, mean, squares, missed, distance] = spreads_[k];
      if (std::isnan(truths[k])) continue;
      const double before = truths[k] - mean;
      mean += before / ++count;
      squares += before * (truths[k] - mean);
      missed += std::pow(truths[k] - answers[k], 2);
      distance += std::abs(truths[k] - answers[k]);
    }
  }

  Score finish(Communicator& processes) override {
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

 private:
  // Of one target, by Welford's method.
  struct Spread {
    double count = 0;
    double mean = 0;
    double squares = 0;
    double missed = 0;
    double distance = 0;
  };

  std::vector<Spread> spreads_;
  std::size_t rows_ = 0;
};

class ClassMetrics final : public Metrics {
 public:
  ClassMetrics(std::size_t outputs, std::size_t rows, bool exclusive)
      : outputs_(outputs),
        exclusive_(exclusive),
        first_judged_(exclusive && outputs == 2 ? 1 : 0),
        counts_(outputs * kinds_of_count),
        area_(outputs - first_judged_, rows) {
    constexpr std::size_t most_classes = 1000;  // The matrix grows with the square.
    if (exclusive && outputs <= most_classes) confusion_.resize(outputs * outputs);
  }

  void add(std::size_t row, std::span<const double> answers,
           std::span<const double> truths) override {
    ++rows_;
    area_.add(row, answers.subspan(first_judged_), truths.subspan(first_judged_));
    if (!exclusive_) {
      for (std::size_t k = 0; k < outputs_; ++k) add_label(k, answers[k], truths[k]);
      return;
    }
    const auto guess =
        static_cast<std::size_t>(std::ranges::max_element(answers) - answers.begin());
    const auto label = static_cast<std::size_t>(std::ranges::find(truths, 1.0) - truths.begin());
    ++count(guess, predicted);
    if (label == outputs_) return;
    ++count(label, actual);
    count(label, hits) += guess == label ? 1 : 0;
    right_ += guess == label ? 1 : 0;
    if (!confusion_.empty()) ++confusion_[label * outputs_ + guess];
    surprise_ += surprise(answers[label]);
  }

  Score finish(Communicator& processes) override {
    Score score{.rows = processes.total(rows_), .auc = area_.finish(processes)};
    processes.sum(confusion_);
    processes.sum(counts_);
    const auto width = static_cast<std::ptrdiff_t>(outputs_);
    for (auto row = confusion_.begin(); row != confusion_.end(); row += width)
      score.confusion.emplace_back(row, row + width);
    double cases = 0;
    for (std::size_t k = 0; k < outputs_; ++k) cases += count(k, exclusive_ ? actual : known);
    double f1 = 0;
    double judged = 0;
    const auto entropy = [](double part, double whole) {
      return part > 0 ? part * surprise(part / whole) : 0;
    };
    for (std::size_t k = 0; k < outputs_; ++k) {
      score.constant_loss += entropy(count(k, actual), exclusive_ ? cases : count(k, known)) +
                             entropy(count(k, known) - count(k, actual), count(k, known));
      const double mentions = count(k, actual) + count(k, predicted);
      if (k < first_judged_ || mentions == 0) continue;
      f1 += 2 * count(k, hits) / mentions;
      ++judged;
    }
    score.accuracy =
        processes.total(right_) / (exclusive_ ? static_cast<double>(score.rows) : cases);
    score.f1 = f1 / std::max(judged, 1.0);
    const double total = processes.total(surprise_);
    if (cases > 0) score.log_loss = total / cases;
    score.constant_loss /= std::max(cases, 1.0);
    return score;
  }

 private:
  enum Count { known, actual, predicted, hits, kinds_of_count };

  double& count(std::size_t k, Count kind) { return counts_[k * kinds_of_count + kind]; }

  void add_label(std::size_t k, double probability, double truth) {
    if (std::isnan(truth)) return;
    const double guess = probability > 0.5 ? 1 : 0;
    ++count(k, known);
    count(k, actual) += truth;
    count(k, predicted) += guess;
    count(k, hits) += truth * guess;
    right_ += guess == truth ? 1 : 0;
    surprise_ += surprise(truth > 0 ? probability : 1 - probability);
  }

  std::size_t outputs_;
  bool exclusive_;
  std::size_t first_judged_;  // Of two classes, only the second has an AUC and an F1 score.
  std::size_t rows_ = 0;
  double right_ = 0;
  double surprise_ = 0;
  std::vector<double> confusion_;
  std::vector<double> counts_;
  RocArea area_;
};

}  // namespace

std::unique_ptr<Metrics> value_metrics(std::size_t outputs) {
  return std::make_unique<ValueMetrics>(outputs);
}

std::unique_ptr<Metrics> class_metrics(std::size_t outputs, std::size_t rows, bool exclusive) {
  return std::make_unique<ClassMetrics>(outputs, rows, exclusive);
}

}  // namespace rankstream::objective
