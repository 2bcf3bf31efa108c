#include "fit/conformal.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "fit/spread.h"
#include "model/query.h"

namespace rankstream::fitting {
namespace {

// For a number, the error over its expected size. For classes, the true one's probability, or 2 if
// it is the likeliest.
struct Residual {
  double value;
  double weight;
  std::size_t trial;
  double size = 0;
  bool from_zero = false;  // Its interval starts at 0, so it is never missed below.

  auto operator<=>(const Residual&) const = default;
};

struct Ends {
  std::vector<double> lows;
  std::vector<double> highs;
};

// Rows are given up from the outside in, equally on both sides, for as long as the coverage allows.
// A new row is as likely as any of them to fall outside, so each end counts one row more.
Ends weighted_ends(std::span<const Residual> sorted, bool two_sided) {
  if (sorted.empty()) return {};
  double total = 0;
  for (const Residual& residual : sorted) total += residual.weight;
  const double one = total / static_cast<double>(sorted.size());
  double missed = two_sided ? 2 * one : one;
  double lead = 0;
  std::size_t low = 0;
  std::size_t high = sorted.size() - 1;
  Ends ends;
  for (std::size_t level = model::coverage_levels; level-- > 0;) {
    const double allowed = (1 - model::coverage_at(level)) * (total + one) * (1 + 1e-9);
    if (missed > allowed) continue;
    while (low < high) {
      const bool below = lead <= 0 || !two_sided;
      const Residual& next = sorted[below ? low : high];
      const double cost = below && next.from_zero ? 0 : next.weight;
      if (missed + cost > allowed) break;
      missed += cost;
      lead += below ? next.weight : -next.weight;
      below ? ++low : --high;
    }
    ends.lows.push_back(sorted[low].value);
    ends.highs.push_back(sorted[high].value);
  }
  std::ranges::reverse(ends.lows);
  std::ranges::reverse(ends.highs);
  return ends;
}

// Weights may say how common a row is, or how precise. The ends hold under both readings.
Ends find_ends(std::vector<Residual> sorted, bool two_sided) {
  Ends ends = weighted_ends(sorted, two_sided);
  for (Residual& residual : sorted) residual.weight = 1;
  const Ends even = weighted_ends(sorted, two_sided);
  for (std::size_t level = 0; level < std::min(ends.lows.size(), even.lows.size()); ++level) {
    ends.lows[level] = std::min(ends.lows[level], even.lows[level]);
    ends.highs[level] = std::max(ends.highs[level], even.highs[level]);
  }
  return ends;
}

// The answer up to which over a fortieth of the targets are 0, in stretches of 100 rows or more.
double find_zero_below(const Trials& trials, const RowList& chosen, std::size_t k) {
  const spec::Target& target = trials.data.model.spec.target;
  double below = std::numeric_limits<double>::lowest();
  if (target.limits.empty() || target.limits[k].lowest < 0) return below;
  std::vector<std::pair<double, bool>> rows;
  for (const std::size_t i : chosen)
    rows.emplace_back(model::scaled_answer(target, k, trials.answer(i, k)),
                      trials.truth(i, k) == 0);
  std::ranges::sort(rows);
  const std::size_t parts = std::clamp<std::size_t>(rows.size() / 100, 1, 50);
  for (std::size_t part = 0; part < parts; ++part) {
    const Range own = share(rows.size(), parts, part);
    const auto zeros = std::ranges::count(std::span(rows).subspan(own.first, own.count), true,
                                          &std::pair<double, bool>::second);
    if (40 * static_cast<std::size_t>(zeros) <= own.count) break;
    below = rows[own.end() - 1].first;
  }
  return below;
}

// The saved members have more rows than the folds' had, so their errors are smaller. Learning
// curves of training and held-out errors close in on each other as 1 / rows (Cortes, Jackel, Solla,
// Vapnik and Denker), so the gap between them says by how much. Drift over time outweighs that.
std::vector<double> gains_from_all_rows(const Trials& trials) {
  const FitData& data = trials.data;
  std::vector<double> factors(data.outputs(), 1);
  if (data.folds.in_time_order) return factors;
  RowList rows(std::min<std::size_t>(trials.size(), 500));
  const auto trial = [&](std::size_t n) { return n * trials.size() / rows.size(); };
  for (std::size_t n = 0; n < rows.size(); ++n) rows[n] = trials.rows[trial(n)];
  encode::CodedRows coded;
  FloatMatrix scores(rows.size(), factors.size());
  model::find_scores(data.model, *data.coder, rows, coded, scores);
  const Predictions trained =
      model::to_predictions(scores, data.model, data.coder->exposures(rows));
  for (std::size_t k = 0; k < factors.size(); ++k) {
    double within = 0;
    double held_out = 0;
    for (std::size_t n = 0; n < rows.size(); ++n) {
      const double truth = trials.truth(trial(n), k);
      if (std::isnan(truth)) continue;
      within += std::abs(trained.values[n * factors.size() + k] - truth);
      held_out += std::abs(trials.answer(trial(n), k) - truth);
    }
    const double gap = within < held_out ? 1 - std::pow(within / held_out, 2) : 0;
    factors[k] = std::sqrt(1 - gap / 2 / static_cast<double>(data.folds.judged));
  }
  return factors;
}

class Calibrator {
 public:
  Calibrator(const Trials& trials, model::Coverage& coverage)
      : trials_(trials),
        coverage_(coverage),
        target_(trials.data.model.spec.target),
        numbers_(trials.data.has_numbers()),
        folds_(trials.data.folds.judged) {}

  [[nodiscard]] std::vector<Residual> residuals_of(const RowList& chosen, const Matrix& sizes,
                                                   std::size_t k) const {
    std::vector<Residual> all;
    for (std::size_t n = 0; n < chosen.size(); ++n) {
      const std::size_t i = chosen[n];
      Residual own{0, trials_.weight(i), i};
      if (numbers_) {
        const double answer = trials_.answer(i, k);
        own.size = sizes(n, k) / target_.factor[k];
        own.value = (trials_.truth(i, k) - answer) / own.size;
        own.from_zero = model::scaled_answer(target_, k, answer) < coverage_.zero_below[k];
      } else {
        const std::size_t label = trials_.data.targets.labels[trials_.positions[i]];
        own.value = label == trials_.answers.classes[i] ? 2 : trials_.answer(i, label);
      }
      if (std::isfinite(own.value)) all.push_back(own);
    }
    std::ranges::sort(all, std::less());
    return all;
  }

  // From the folds before `end` but for one. In time order they are the latest that have enough
  // rows.
  [[nodiscard]] std::vector<Residual> calibrating(std::vector<Residual> all, std::size_t end,
                                                  std::size_t left_out) const {
    constexpr std::size_t enough = 1000;
    std::size_t first = 0;
    if (trials_.data.folds.in_time_order) {
      first = end;
      for (std::size_t rows = 0; first > 0 && (rows < enough || 2 * (end - first) < end);)
        rows += trials_.data.folds.all[--first].held_out.size();
    }
    std::erase_if(all, [&](const Residual& residual) {
      const std::size_t fold = trials_.folds[residual.trial];
      return fold < first || fold >= end || fold == left_out;
    });
    if (trials_.data.folds.in_time_order && numbers_) mirror_drift(all);
    return all;
  }

  [[nodiscard]] std::vector<CoverageReport> measure(const std::vector<Residual>& all) const {
    constexpr std::array<std::size_t, 5> levels{49, 79, 89, 94, 98};
    std::vector<CoverageReport> reports(levels.size());
    const bool timed = trials_.data.folds.in_time_order;
    double total = 0;
    for (std::size_t fold = timed ? std::max<std::size_t>(folds_ / 2, 1) : 0;
         fold < std::min<std::size_t>(folds_, timed ? absent : 10); ++fold) {
      const Ends ends = find_ends(calibrating(all, timed ? fold : folds_, fold), numbers_);
      while (!reports.empty() && levels.at(reports.size() - 1) >= ends.lows.size())
        reports.pop_back();
      for (const Residual& own : all) {
        if (trials_.folds[own.trial] != fold) continue;
        total += own.weight;
        for (std::size_t r = 0; r < reports.size(); ++r)
          tally(own, ends.lows[levels.at(r)], ends.highs[levels.at(r)], reports[r]);
      }
    }
    for (std::size_t r = 0; r < reports.size(); ++r)
      reports[r] = {model::coverage_at(levels.at(r)), reports[r].measured / total,
                    reports[r].size / total};
    return total > 0 ? reports : std::vector<CoverageReport>();
  }

 private:
  // A stretch of time is answered too high or too low as a whole, and the next may err the other
  // way. So every second row of a fold has that fold's median error turned round.
  void mirror_drift(std::vector<Residual>& sorted) const {
    std::vector<std::vector<Residual*>> by_fold(folds_);
    for (Residual& own : sorted) by_fold[trials_.folds[own.trial]].push_back(&own);
    for (const std::vector<Residual*>& fold : by_fold) {
      const double median = fold.empty() ? 0 : fold[fold.size() / 2]->value;
      for (std::size_t i = 0; i < fold.size(); i += 2) fold[i]->value -= 2 * median;
    }
    std::ranges::sort(sorted, std::less());
  }

  void tally(const Residual& own, double low, double high, CoverageReport& report) const {
    const bool above = own.value >= low || own.from_zero;
    const double floor = target_.limits.empty() ? -HUGE_VAL : target_.limits[0].lowest;
    const bool below = !numbers_ || own.value <= high || trials_.truth(own.trial, 0) <= floor;
    report.measured += above && below ? own.weight : 0;
    if (!numbers_) {
      const std::size_t outputs = trials_.answers.columns;
      const auto row = std::span(trials_.answers.values).subspan(own.trial * outputs, outputs);
      const auto size = std::ranges::count_if(row, [&](double p) { return p >= low; });
      report.size += own.weight * std::max(static_cast<double>(size), 1.0);
      return;
    }
    const double answer = trials_.answer(own.trial, 0);
    report.size +=
        own.weight * (std::max(answer + high * own.size, floor) -
                      (own.from_zero ? floor : std::max(answer + low * own.size, floor)));
  }

  const Trials& trials_;
  const model::Coverage& coverage_;
  const spec::Target& target_;
  bool numbers_;
  std::size_t folds_;
};

}  // namespace

std::vector<CoverageReport> calibrate(const Trials& trials, std::uint64_t seed, ThreadPool& pool,
                                      const Pace& pace, model::Coverage& coverage) {
  const FitData& data = trials.data;
  if (data.model.spec.target.task == Task::multilabel) return {};
  RowList chosen(std::min<std::size_t>(trials.size(), 40'000));
  for (std::size_t n = 0; n < chosen.size(); ++n)
    chosen[n] = static_cast<std::uint32_t>(n * trials.size() / chosen.size());
  const std::size_t outputs = data.has_numbers() ? data.outputs() : 1;
  Matrix sizes;
  if (data.has_numbers()) {
    sizes = learn_spread(trials, chosen, seed, pool, pace, coverage.spread);
    for (std::size_t k = 0; k < outputs; ++k)
      coverage.zero_below.push_back(find_zero_below(trials, chosen, k));
  }
  const Calibrator calibrator(trials, coverage);
  std::vector<CoverageReport> reports;
  std::vector<Ends> ends;
  std::size_t levels = model::coverage_levels;
  coverage.rows = chosen.size();
  for (std::size_t k = 0; k < outputs; ++k) {
    const std::vector<Residual> all = calibrator.residuals_of(chosen, sizes, k);
    const std::vector<Residual> used = calibrator.calibrating(all, data.folds.judged, absent);
    levels = std::min(levels, ends.emplace_back(find_ends(used, data.has_numbers())).lows.size());
    coverage.rows = std::min(coverage.rows, std::max<std::size_t>(used.size(), 1));
    if (k == 0) reports = calibrator.measure(all);
  }
  coverage.lows = coverage.highs = {outputs, levels};
  const std::vector<double> gains =
      data.has_numbers() ? gains_from_all_rows(trials) : std::vector{1.0};
  for (std::size_t k = 0; k < outputs; ++k) {
    for (std::size_t level = 0; level < levels; ++level) {
      coverage.lows(k, level) = gains[k] * ends[k].lows[level];
      coverage.highs(k, level) = gains[k] * ends[k].highs[level];
    }
  }
  return reports;
}

}  // namespace rankstream::fitting
