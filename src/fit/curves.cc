#include "fit/curves.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/text.h"
#include "io/date.h"

namespace rankstream::fitting {
namespace {

struct Point {
  double key;
  double predicted;
  double observed;
  double weight;

  auto operator<=>(const Point&) const = default;
};

// In the order of `key(i, answer)`, without those for which it or the truth is NaN.
template <class Key>
std::vector<Point> points_by(const Trials& trials, const Key& key, bool every_output = false) {
  std::vector<Point> points;
  for (std::size_t i = 0; i < trials.size(); ++i) {
    const std::size_t first = trials.subject(i);
    for (std::size_t k = first; k < (every_output ? trials.answers.columns : first + 1); ++k) {
      const double answer = trials.answer(i, k);
      const Point point{key(i, answer), answer, trials.truth(i, k), trials.weight(i)};
      if (std::isfinite(point.key + point.observed)) points.push_back(point);
    }
  }
  std::ranges::sort(points, std::less());
  return points;
}

Point mean_of(std::span<const Point> points) {
  Point mean{0, 0, 0, 0};
  for (const Point& point : points) {
    const double part = point.weight / (mean.weight += point.weight);
    for (const auto field : {&Point::key, &Point::predicted, &Point::observed})
      mean.*field += part * (point.*field - mean.*field);
  }
  return mean;
}

// The roundest number above `low` and at most `high`, which a user can type.
double between(double low, double high) {
  for (int digits = 2; digits < 15; ++digits) {
    const double unit = std::pow(10, digits);
    if (const double round = std::floor(high * unit) / unit; round > low && round <= high)
      return round;
  }
  return high;
}

std::size_t time_column_of(const FitData& data) {
  if (data.time_column != absent) return data.time_column;
  const spec::DataSpec& spec = data.model.spec;
  const auto date = std::ranges::find(spec.inputs, table::Kind::date,
                                      [&](std::size_t field) { return spec.fields[field].kind; });
  return date != spec.inputs.end() ? *date : absent;
}

std::string cell_text(const table::Table& table, std::size_t row, std::size_t column) {
  const double cell = table.at(row, column);
  if (std::isnan(cell)) return {};
  const table::Column& about = table.columns[column];
  if (about.kind == table::Kind::text)
    return printable(about.levels[static_cast<std::size_t>(cell)], 80);
  return about.kind == table::Kind::date ? io::format_date(cell) : fmt::format("{:.7g}", cell);
}

// How wrong a row's answer is, by the model's own loss.
double error_of(const Trials& trials, std::size_t i) {
  const FitData& data = trials.data;
  if (!data.targets.labels.empty())
    return -trials.answer(i, data.targets.labels[trials.positions[i]]);
  const double exposure = data.target_columns.exposure(trials.rows[i]);
  const double error =
      exposure * objective::deviance(data.model.spec.target.loss, trials.truth(i, 0) / exposure,
                                     trials.answer(i, 0) / exposure);
  return std::isnan(error) ? -1 : error;
}

}  // namespace

std::vector<CalibrationBin> calibration_bins(const Trials& trials) {
  const std::vector<Point> points = points_by(
      trials, [](std::size_t /*i*/, double answer) { return answer; },
      trials.data.model.spec.target.task == Task::multilabel);
  std::vector<CalibrationBin> bins(
      std::min(std::clamp<std::size_t>(points.size() / 40, 2, 20), points.size()));
  for (std::size_t b = 0; b < bins.size(); ++b) {
    const Range range = share(points.size(), bins.size(), b);
    const auto own = std::span(points).subspan(range.first, range.count);
    const Point mean = mean_of(own);
    CalibrationBin& bin = bins[b] = {own.size(), mean.predicted, mean.observed};
    if (!trials.data.has_numbers()) continue;
    std::vector<double> residuals;
    for (const Point& point : own) residuals.push_back(point.observed - point.predicted);
    std::ranges::sort(residuals);
    bin.low = residuals[own.size() / 10];
    bin.high = residuals[own.size() - 1 - own.size() / 10];
  }
  return bins;
}

void add_thresholds(const Trials& trials, FitReport& report) {
  if (trials.data.model.spec.target.classes.size() != 2) return;
  const std::vector<Point> points =
      points_by(trials, [](std::size_t /*i*/, double answer) { return -answer; });
  const Point mean = mean_of(points);
  const double positives = mean.observed * mean.weight;
  if (positives <= 0) return;
  std::vector<OperatingPoint> all;
  OperatingPoint usual{.threshold = 0.5, .name = "default"};
  double flagged = 0;
  double hits = 0;
  for (std::size_t i = 0, shown = 4; i < points.size(); ++i) {
    flagged += points[i].weight;
    hits += points[i].weight * points[i].observed;
    const bool last = i + 1 == points.size();
    if (!last && points[i + 1].predicted == points[i].predicted) continue;
    const OperatingPoint here{points[i].predicted, flagged / mean.weight, hits / flagged,
                              std::min(hits / positives, 1.0), 2 * hits / (flagged + positives)};
    if (points[i].predicted > 0.5)
      usual = {0.5, here.flagged, here.precision, here.recall, here.f1, usual.name};
    all.push_back(here);
    if (i < shown && !last) continue;
    report.curve.push_back(here);
    shown = i + std::max<std::size_t>(std::min(i / 6, points.size() / 40), 2);
  }
  // F-beta counts recall beta times as much as precision.
  for (const auto& [beta, name] :
       {std::pair{0.5, "favours precision"}, {1.0, "best F1"}, {2.0, "favours recall"}}) {
    const auto best = std::ranges::max_element(all, {}, [b = beta * beta](const OperatingPoint& p) {
      return p.precision * p.recall / std::max(b * p.precision + p.recall, 1e-300);
    });
    OperatingPoint& chosen = report.thresholds.emplace_back(*best);
    chosen.threshold = between(best + 1 != all.end() ? best[1].threshold : -1, best->threshold);
    chosen.name = name;
  }
  report.thresholds.push_back(usual);
  std::ranges::sort(report.thresholds, {},
                    [](const OperatingPoint& p) { return std::pair(-p.threshold, p.name); });
}

void add_rows(const Trials& trials, const std::vector<std::size_t>& inputs, FitReport& report) {
  const FitData& data = trials.data;
  const table::Table& table = data.dataset.table;
  const spec::DataSpec& spec = data.model.spec;
  const std::size_t column = time_column_of(data);
  std::vector<double> times(trials.size(), NAN);
  RowList order = rows_in({0, trials.size()});
  if (column != absent) {
    report.time_column = spec.field_name(column);
    report.time_is_date = spec.fields[column].kind == table::Kind::date;
    // A table that is paged is read in its own order.
    std::ranges::sort(order, {}, [&](std::size_t i) { return trials.rows[i]; });
    for (const std::size_t i : order) times[i] = table.at(trials.rows[i], column);
    const std::vector<Point> points =
        points_by(trials, [&](std::size_t i, double /*answer*/) { return times[i]; });
    const std::size_t each = std::max<std::size_t>(points.size() / 60, 10);
    for (std::size_t first = 0, end = each; end <= points.size(); first = end, end += each) {
      while (end < points.size() &&
             (points[end].key == points[end - 1].key || points.size() - end < each))
        ++end;
      const Point mean = mean_of(std::span(points).subspan(first, end - first));
      report.over_time.push_back({mean.key, mean.predicted, mean.observed});
    }
  }
  const auto row_at = [&](std::size_t i) {
    const std::size_t k = trials.subject(i);
    return HeldOutRow{table.row_name(trials.rows[i]), times[i], trials.answer(i, k),
                      trials.truth(i, k)};
  };
  const std::size_t sampled =
      std::min<std::size_t>(trials.size(), data.time_column != absent ? 200 : 500);
  if (data.time_column != absent)
    std::ranges::sort(order, {}, [&](std::size_t i) {
      return std::pair(std::isnan(times[i]) ? -HUGE_VAL : times[i], i);
    });
  for (std::size_t k = 0; k < sampled && data.has_numbers(); ++k) {
    const HeldOutRow row = row_at(order[data.time_column != absent ? order.size() - sampled + k
                                                                   : k * order.size() / sampled]);
    if (!std::isnan(row.observed)) report.sample.push_back(row);
  }

  std::vector<std::pair<double, std::size_t>> errors;
  errors.reserve(trials.size());
  for (std::size_t i = 0; i < trials.size(); ++i) errors.emplace_back(-error_of(trials, i), i);
  const auto worst = std::span(errors).first(std::min<std::size_t>(errors.size(), 10));
  std::ranges::partial_sort(errors, errors.begin() + std::ssize(worst));
  for (const std::size_t input : inputs) report.shown_columns.push_back(spec.input_name(input));
  for (const auto& [error, i] : worst) {
    if (std::isnan(row_at(i).observed)) continue;
    HeldOutRow& row = report.worst.emplace_back(row_at(i));
    if (!data.targets.labels.empty()) {
      row.label = spec.target.classes[data.targets.labels[trials.positions[i]]].text;
      row.answer = spec.target.classes[trials.subject(i)].text;
    }
    for (const std::size_t input : inputs)
      row.cells.push_back(cell_text(table, trials.rows[i], spec.inputs[input]));
  }
}

}  // namespace rankstream::fitting
