#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>
#include <utility>

#include "core/random.h"
#include "encode/fit_encoder.h"
#include "encode/words.h"

namespace rankstream::encode {
namespace {

using spec::Summary;

constexpr std::size_t most_bins = 64;
// Past this many numbers, ramps would cost far more than they bring.
constexpr std::size_t most_ramped = 256;
// Every indicator is a row of weights that each step updates.
constexpr std::size_t most_indicators = 64;
constexpr std::size_t fewest_for_statistics = 12;

// Of values in ascending order.
double quantile(const std::vector<double>& sorted, double share) {
  return sorted[static_cast<std::size_t>(
      std::lround(share * static_cast<double>(sorted.size() - 1)))];
}

// The quartile range of a normal column is 1.35 deviations. That of a skewed one may be far less,
// or 0, so half the deviation within the fences is a floor.
void scale_robustly(const std::vector<double>& sorted, NumberCode& code) {
  code.center = quantile(sorted, 0.5);
  double low = quantile(sorted, 0.01);
  double high = quantile(sorted, 0.99);
  if (low == high) std::tie(low, high) = std::pair(sorted.front(), sorted.back());
  code.lowest = low - (high - low);
  code.highest = high + (high - low);
  double squares = 0;
  for (const double x : sorted) squares += std::pow(std::clamp(x, low, high) - code.center, 2);
  const double deviation = std::sqrt(squares / static_cast<double>(sorted.size()));
  const double range = (quantile(sorted, 0.75) - quantile(sorted, 0.25)) / 1.35;
  const double spread =
      range > 0 ? std::max(range, deviation / 2) : std::max(deviation, (high - low) / 4);
  code.factor = spread > 1 / spec::largest_input ? 1 / spread : 1;
}

// Fractions that a float cannot tell apart would make a cliff. A column of few values has a knot at
// each.
void place_knots(const std::vector<double>& sorted, NumberCode& code) {
  const auto add = [&](double x) {
    const double blur = x == std::floor(x) ? std::min(1e-6 * std::abs(x), 0.5) : 1e-6 * std::abs(x);
    if (code.knots.empty() || x - code.knots.back() > blur + 1e-9 / code.factor)
      code.knots.push_back(x);
  };
  for (std::size_t i = 0; i < sorted.size() && code.knots.size() <= most_bins / 4 + 1; ++i)
    add(sorted[i]);
  if (code.knots.size() > most_bins / 4 + 1) {
    code.knots.clear();
    // A value that fills the column, such as 0, must leave knots for the others.
    std::vector<double> thinned;
    const std::size_t longest = sorted.size() / most_bins + 1;
    for (std::size_t i = 0; i < sorted.size(); ++i) {
      if (i < longest || sorted[i - longest] != sorted[i]) thinned.push_back(sorted[i]);
    }
    for (std::size_t k = 0; k <= most_bins; ++k)
      add(quantile(thinned, static_cast<double>(k) / most_bins));
  }
  if (code.knots.size() < 3) code.knots.clear();
}

class RichFitter {
 public:
  RichFitter(const spec::Subset& training, const spec::DataSpec& spec, const spec::Profile& profile)
      : training_(training),
        spec_(spec),
        table_(training.table),
        profile_(profile),
        summaries_(profile.summaries),
        columns_(spec.inputs) {}

  Encoder run(std::size_t statistics_width) && {
    encoder_.statistics_width = statistics_width;
    double variance = 0;
    double measures = 0;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (columns_[i] == spec_.exposure) continue;
      const Summary& summary = summaries_[columns_[i]];
      if (const auto texts = profile_.texts.find(i); texts != profile_.texts.end()) {
        if (texts->second.has_words) {
          encoder_.words.push_back(fit_words(i, texts->second.levels, /*grams=*/false));
          encoder_.words.push_back(fit_words(i, texts->second.levels, /*grams=*/true));
        }
        if (texts->second.has_levels) add_levels(i, texts->second.levels, summary.gaps);
      } else if (profile_.sparse[i]) {
        const double peak = std::max(summary.highest, -summary.lowest);
        if (peak > 1 / spec::largest_input)
          encoder_.sparse.push_back({i, static_cast<float>(peak)});
      } else {
        numeric_.push_back(i);
        if (summary.indicator || summary.deviation == 0 || summary.is_only_rounding()) continue;
        variance += summary.deviation * summary.deviation;
        ++measures;
      }
    }
    scale_sparse();
    if (variance > 0 && profile_.scale == Scale::shared) pooled_ = std::sqrt(variance / measures);
    encoder_.scale = pooled_ > 0 ? Scale::shared : Scale::standard;
    if (pooled_ == 0 || numeric_.size() <= most_ramped) draw_sample();
    for (std::size_t k = 0; k < numeric_.size(); ++k) add_numeric(k);
    for (NumberCode& code : encoder_.numbers) {
      code.fill = code.center;
      code.direction = spec_.direction(columns_[code.input]);
    }
    return std::move(encoder_);
  }

 private:
  // Columns keep their sizes but come within 1. If all are far smaller than that, they grow alike.
  void scale_sparse() {
    float unit = 0;
    for (const SparseCode& code : encoder_.sparse) unit = std::max(unit, code.factor);
    for (SparseCode& code : encoder_.sparse)
      code.factor = 1 / std::max(std::min(unit, 1.0F), code.factor);
  }

  void draw_sample() {
    constexpr std::size_t most_cells = 1'000'000;
    const std::size_t all = training_.rows.size();
    const std::size_t count = std::min(
        all, std::max<std::size_t>(most_cells / std::max<std::size_t>(numeric_.size(), 10), 200));
    table::RowReader reader(table_);
    std::vector<double> scratch;
    sample_.resize(numeric_.size());
    for (std::size_t i = 0; i < count && !numeric_.empty(); ++i) {
      const Range band = share(all, count, i);
      const auto row =
          std::span(training_.rows).subspan(band.first + scramble(0, i) % band.count, 1);
      reader.load(row);
      const auto cells = table_.sparse ? ArrayView::Pointer() : reader.cells(0, scratch);
      for (std::size_t k = 0; k < numeric_.size(); ++k) {
        const std::size_t column = columns_[numeric_[k]];
        const double cell =
            table_.sparse ? table_.at(row[0], column) : table::cell_at(cells, column);
        if (cell >= summaries_[column].lowest && cell <= summaries_[column].highest)
          sample_[k].push_back(cell);
      }
    }
  }

  [[nodiscard]] std::vector<double> sorted_part(std::size_t k, Part part) const {
    std::vector<double> values = sample_.empty() ? std::vector<double>() : sample_[k];
    const spec::Summary& summary = summaries_[columns_[numeric_[k]]];
    // The sample may have missed a rare value.
    if (values.empty() || std::ranges::min(values) == std::ranges::max(values))
      values.insert(values.end(), {summary.lowest, summary.highest});
    for (double& value : values) value = part_of(part, value);
    std::ranges::sort(values);
    return values;
  }

  void add_numeric(std::size_t k) {
    const std::size_t input = numeric_[k];
    const spec::Summary& summary = summaries_[columns_[input]];
    if (summary.is_only_rounding()) {
      encoder_.numbers.push_back({.input = input,
                                  .center = summary.mean,
                                  .lowest = summary.mean,
                                  .highest = summary.mean,
                                  .gaps = summary.gaps});
      return;
    }
    const bool dated = table_.columns[columns_[input]].kind == table::Kind::date;
    const std::vector<double> sorted = sorted_part(k, Part::value);
    NumberCode code = fit_number(input, Part::value, sorted);
    code.gaps = summary.gaps;
    if (pooled_ > 0 && !summary.indicator && !dated) {
      const double reach = std::max(summary.highest - summary.lowest, pooled_);
      code.center = summary.mean;
      code.factor = 1 / pooled_;
      code.lowest = summary.lowest - reach;
      code.highest = summary.highest + reach;
    }
    const bool cut_off = summary.lowest < code.lowest || summary.highest > code.highest;
    encoder_.numbers.push_back(std::move(code));
    if (cut_off && numeric_.size() <= most_ramped / 2) add_unfenced(input, summary);
    // Parts and statistics of a number would rise and fall with it.
    if (spec_.direction(columns_[input]) != 0) return;
    if (dated) add_date_parts(k, summary.highest - summary.lowest);
    if (dated || pooled_ > 0 || numeric_.size() > most_ramped) return;
    // Whole numbers that are many and recur may be codes, whose order means nothing. Long ones
    // that lie far apart, as postcodes do, need not be so many.
    if (std::ranges::all_of(sorted, [](double x) { return x == std::floor(x); }))
      add_keys(input, Part::value, sorted,
               sorted.front() >= 1000 && sorted.back() > sorted.front() + 1000
                   ? fewest_for_statistics
                   : 2 * most_bins);
  }

  // The far tail of incomes or sizes is real, and a target may be proportional to it. In units of
  // the whole deviation, a few wild cells leave this second copy near zero, and harmless.
  void add_unfenced(std::size_t input, const spec::Summary& summary) {
    const double range = summary.highest - summary.lowest;
    if (summary.deviation < 1 / spec::largest_input) return;
    encoder_.numbers.push_back({.input = input,
                                .center = encoder_.numbers.back().center,
                                .factor = 0.25 / summary.deviation,
                                .lowest = summary.lowest - range,
                                .highest = summary.highest + range});
  }

  [[nodiscard]] NumberCode fit_number(std::size_t input, Part part,
                                      const std::vector<double>& sorted) const {
    NumberCode code{input, part};
    scale_robustly(sorted, code);
    if (numeric_.size() <= most_ramped) place_knots(sorted, code);
    return code;
  }

  // A part must recur about twice or more. Else it could stand in for a trend, which it cannot
  // extend.
  void add_date_parts(std::size_t k, double span) {
    for (const auto& [part, period] :
         {std::pair{Part::season, 700}, {Part::day_of_month, 90}, {Part::hour, 1}}) {
      const std::vector<double> sorted = sorted_part(k, part);
      if (span > period && sorted.front() < sorted.back())
        encoder_.numbers.push_back(fit_number(numeric_[k], part, sorted));
    }
    for (const auto& [part, period] : {std::pair{Part::month, 700}, {Part::weekday, 14}}) {
      CategoryCode code{numeric_[k], part};
      for (const double key : sorted_part(k, part)) {
        if (code.keys.empty() || code.keys.back() != key) code.keys.push_back(key);
      }
      code.indicators = code.keys.size();
      if (span > period && code.keys.size() > 1) encoder_.categories.push_back(std::move(code));
    }
    const std::size_t days =
        add_keys(numeric_[k], Part::day, sorted_part(k, Part::day), fewest_for_statistics);
    add_keys(numeric_[k], Part::day_and_hour, sorted_part(k, Part::day_and_hour),
             std::max(2 * days, fewest_for_statistics));
  }

  // Gives the values statistics if they are at least `fewest` and recur. Returns how many they are.
  std::size_t add_keys(std::size_t input, Part part, std::vector<double> sorted,
                       std::size_t fewest) {
    constexpr std::size_t recurring = 5;
    const std::size_t sampled = sorted.size();
    const std::size_t distinct = sampled - std::ranges::unique(sorted).size();
    if (encoder_.statistics_width == 0 || distinct < fewest || distinct * recurring > sampled)
      return distinct;
    const spec::Summary& summary = summaries_[columns_[input]];
    std::set<double> met;
    std::set<double> keys;
    for (const std::size_t row : training_.rows) {
      const double cell = table_.at(row, columns_[input]);
      const double key = part_of(part, cell);
      if (cell >= summary.lowest && cell <= summary.highest && met.size() < sampled &&
          key == std::floor(key) && !met.insert(key).second)
        keys.insert(key);
    }
    if (keys.empty()) return distinct;
    encoder_.categories.push_back(
        {.input = input, .part = part, .keys = {keys.begin(), keys.end()}, .has_statistics = true});
    return distinct;
  }

  // Statistics serve a rare level better than an indicator, which memorises its rows. A level of
  // one row is not listed at all: it may name a person.
  void add_levels(std::size_t input, std::vector<spec::Level> levels, bool gaps) {
    std::ranges::sort(levels, [](const spec::Level& a, const spec::Level& b) {
      return std::tie(b.rows, a.spelling) < std::tie(a.rows, b.spelling);
    });
    CategoryCode code{.input = input, .gaps = gaps};
    code.has_statistics = encoder_.statistics_width > 0 && levels.size() >= fewest_for_statistics;
    const std::size_t least = std::clamp<std::size_t>(training_.rows.size() / 100, 1, 10);
    const std::size_t most = most_indicators * (code.has_statistics ? 1 : 16);
    for (const spec::Level& level : levels) {
      const bool own =
          level.rows > 1 && code.indicators < most && (level.rows >= least || !code.has_statistics);
      code.indicators += own ? 1 : 0;
      code.pooled = !own;
      if (level.rows < 2 || (!own && !code.has_statistics)) break;
      add_level(level, gaps, code);
    }
    encoder_.categories.push_back(std::move(code));
  }

  const spec::Subset& training_;
  const spec::DataSpec& spec_;
  const table::Table& table_;
  const spec::Profile& profile_;
  const std::vector<Summary>& summaries_;
  const std::vector<std::size_t>& columns_;  // Of the inputs.
  double pooled_ = 0;                        // The deviation of numbers in one unit.
  std::vector<std::size_t> numeric_;         // The inputs that become numbers.
  std::vector<std::vector<double>> sample_;
  Encoder encoder_;
};

}  // namespace

Encoder fit_rich(const spec::Subset& training, const spec::DataSpec& spec,
                 const spec::Profile& profile, std::size_t statistics_width) {
  return RichFitter(training, spec, profile).run(statistics_width);
}

}  // namespace rankstream::encode
