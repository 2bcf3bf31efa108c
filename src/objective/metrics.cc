#include "objective/metrics.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "objective/auc.h"
#include "objective/loss.h"

namespace rankstream::objective {
namespace {

double surprise(double probability) { return -std::log(std::max(probability, 1e-15)); }

class ValueMetrics final : public Metrics {
 public:
  ValueMetrics(std::size_t outputs, const Loss& loss) : spreads_(outputs), loss_(loss) {}

  void add(const Case& each) override {
    ++rows_;
    const double weight = each.weight;
    for (std::size_t k = 0; k < spreads_.size() && weight > 0; ++k) {
      auto& [count, mean, squares, missed, distance] = spreads_[k];
      const double truth = each.truths[k];
      const double answer = each.answers[k];
      if (std::isnan(truth)) continue;
      const double before = truth - mean;
      count += weight;
      mean += weight * before / count;
      squares += weight * before * (truth - mean);
      missed += weight * std::pow(truth - answer, 2);
      distance += weight * std::abs(truth - answer);
      answered_ += weight * answer;
      observed_ += weight * truth;
      negative_ += truth < 0 ? 1 : 0;
      if (const double exposure = each.exposure; exposure > 0)
        deviance_ += weight * exposure * deviance(loss_, truth / exposure, answer / exposure);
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
      const double mean = count > 0 ? processes.total(own.count * gap) / count : 0;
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
    const double mean_deviance = processes.total(deviance_) / all.count;
    const double observed = processes.total(observed_);
    const double answered = processes.total(answered_);
    const bool adds_up = processes.total(negative_) == 0 && observed > 0;
    return {.rows = processes.total(rows_),
            .rmse = std::sqrt(all.missed / all.count),
            .r2 = varied ? std::optional(explained / outputs) : std::nullopt,
            .mae = all.distance / all.count,
            .constant_loss = std::sqrt(all.squares / all.count),
            .deviance = std::isfinite(mean_deviance) ? std::optional(mean_deviance) : std::nullopt,
            .total_ratio = adds_up ? std::optional(answered / observed) : std::nullopt};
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
  Loss loss_;
  std::size_t rows_ = 0;
  double deviance_ = 0;
  double answered_ = 0;
  double observed_ = 0;
  double negative_ = 0;
};

class ClassMetrics final : public Metrics {
 public:
  ClassMetrics(std::size_t outputs, std::size_t rows, bool exclusive, Range judged,
               std::optional<double> threshold)
      : outputs_(outputs),
        exclusive_(exclusive),
        judged_(judged),
        threshold_(threshold),
        counts_(outputs * kinds_of_count),
        area_(judged.count, rows) {
    constexpr std::size_t most_classes = 1000;  // The matrix grows with the square.
    if (exclusive && outputs <= most_classes) confusion_.resize(outputs * outputs);
  }

  void add(const Case& each) override {
    const auto& [row, answers, truths, weight, exposure, guess] = each;
    ++rows_;
    weight_ += weight;
    area_.add(row, answers.subspan(judged_.first), truths.subspan(judged_.first), weight);
    if (!exclusive_) {
      for (std::size_t k = 0; k < outputs_; ++k) add_label(k, answers[k], truths[k], weight);
      return;
    }
    const auto label = static_cast<std::size_t>(std::ranges::find(truths, 1.0) - truths.begin());
    count(guess, predicted) += weight;
    if (label == outputs_) return;
    count(label, actual) += weight;
    count(label, hits) += guess == label ? weight : 0;
    right_ += guess == label ? weight : 0;
    if (!confusion_.empty()) ++confusion_[label * outputs_ + guess];
    surprise_ += weight * surprise(answers[label]);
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
      if (!judged_.contains(k) || mentions == 0) continue;
      f1 += 2 * count(k, hits) / mentions;
      ++judged;
    }
    score.accuracy = processes.total(right_) / (exclusive_ ? processes.total(weight_) : cases);
    score.f1 = f1 / std::max(judged, 1.0);
    const double total = processes.total(surprise_);
    if (cases > 0) score.log_loss = total / cases;
    if (cases > 0) score.constant_loss /= cases;
    return score;
  }

 private:
  enum Count { known, actual, predicted, hits, kinds_of_count };

  double& count(std::size_t k, Count kind) { return counts_[k * kinds_of_count + kind]; }

  void add_label(std::size_t k, double probability, double truth, double weight) {
    if (std::isnan(truth)) return;
    const double guess = says_yes(probability, threshold_) ? 1 : 0;
    count(k, known) += weight;
    count(k, actual) += weight * truth;
    count(k, predicted) += weight * guess;
    count(k, hits) += weight * truth * guess;
    right_ += guess == truth ? weight : 0;
    surprise_ += weight * surprise(truth > 0 ? probability : 1 - probability);
  }

  std::size_t outputs_;
  bool exclusive_;
  Range judged_;  // The outputs that have an AUC and an F1 score.
  std::optional<double> threshold_;
  std::size_t rows_ = 0;
  double weight_ = 0;
  double right_ = 0;
  double surprise_ = 0;
  std::vector<double> confusion_;
  std::vector<double> counts_;
  RocArea area_;
};

}  // namespace

std::unique_ptr<Metrics> value_metrics(std::size_t outputs, const Loss& loss) {
  return std::make_unique<ValueMetrics>(outputs, loss);
}

std::unique_ptr<Metrics> class_metrics(std::size_t outputs, std::size_t rows,
                                       std::size_t positive) {
  return std::make_unique<ClassMetrics>(
      outputs, rows, true, outputs == 2 ? Range{positive, 1} : Range{0, outputs}, std::nullopt);
}

std::unique_ptr<Metrics> label_metrics(std::size_t outputs, std::size_t rows,
                                       std::optional<double> threshold) {
  return std::make_unique<ClassMetrics>(outputs, rows, false, Range{0, outputs}, threshold);
}

}  // namespace rankstream::objective
