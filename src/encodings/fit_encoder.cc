#include "encodings/fit_encoder.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "core/random.h"
#include "encodings/words.h"
#include "features/admission.h"
#include "features/fences.h"
#include "features/range_audit.h"
#include "features/scaling.h"
#include "features/sparse_block.h"
#include "table/row_reader.h"

namespace rankstream::encodings {
namespace {

using features::Kind;
using features::Summary;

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
  code.factor = spread > 1 / features::largest_input ? 1 / spread : 1;
}

// Knots that a float cannot tell apart would make a cliff. A column of few values has one at each.
void place_knots(const std::vector<double>& sorted, NumberCode& code) {
  const auto add = [&](double x) {
    if (code.knots.empty() || x - code.knots.back() > 1e-6 * std::abs(x) + 1e-9 / code.factor)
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

// For each column, whether over a third of some rows are not zero in it.
std::vector<bool> often_set(const features::Subset& training) {
  const features::Table& table = training.table;
  const std::size_t sampled = std::min<std::size_t>(training.rows.size(), 300);
  std::vector<std::size_t> counts(table.columns.size());
  std::vector<table::SparseCells::Entry> scratch;
  for (std::size_t i = 0; i < sampled; ++i) {
    const std::size_t row = training.rows[i * training.rows.size() / sampled];
    if (table.sparse) {
      for (const auto& [column, value] : table.sparse->row(row, scratch))
        counts[column] += value != 0 ? 1 : 0;
    } else {
      for (std::size_t j = 0; j < counts.size(); ++j) counts[j] += table.at(row, j) != 0 ? 1 : 0;
    }
  }
  std::vector<bool> often(counts.size());
  for (std::size_t j = 0; j < counts.size(); ++j) often[j] = 3 * counts[j] > sampled;
  return often;
}

class EncoderFitter {
 public:
  EncoderFitter(const features::Subset& training, std::size_t statistics_width, Warnings& warnings)
      : training_(training),
        table_(training.table),
        warnings_(warnings),
        summaries_(features::summarize(training, one_thread_, alone_)),
        mostly_zero_(features::is_mostly_zero(training, alone_)) {
    encoder_.statistics_width = statistics_width;
    if (mostly_zero_) often_set_ = often_set(training);
  }

  // Wild cells in these columns count as gaps from now on.
  void fence(const std::vector<std::size_t>& columns) {
    if (!mostly_zero_) fences_ = features::find_fences(training_, columns, summaries_, alone_);
    if (fences_.empty()) return;
    unfenced_ = std::exchange(
        summaries_, features::summarize({table_, training_.rows, training_.weights, fences_},
                                        one_thread_, alone_));
  }

  void describe(features::Schema& schema) {
    for (const std::size_t column : columns_)
      schema.means.push_back(static_cast<float>(summaries_[column].mean));
    if (mostly_zero_) return;
    features::describe_inputs(fences_, summaries_, pooled_ > 0, schema);
    if (fences_.empty()) return;
    features::RangeAudit audit(schema, table_, columns_);
    audit.add(training_.rows, unfenced_);
    audit.warn(true, alone_, warnings_);
  }

  void add(std::size_t column, bool kept) {
    const Summary& summary = summaries_[column];
    if (!features::admit_column(training_, column, summary, kept, warnings_)) return;
    const Kind kind = table_.columns[column].kind;
    if (kind == Kind::text) {
      if (!add_text(column, kept)) return;
    } else if (mostly_zero_ && kind == Kind::number && (summary.indicator || !often_set_[column])) {
      const double peak = std::max(summary.highest, -summary.lowest);
      if (peak > 1 / features::largest_input)
        encoder_.sparse.push_back({columns_.size(), static_cast<float>(peak)});
    } else {
      numeric_.push_back(columns_.size());
    }
    columns_.push_back(column);
  }

  FittedEncoder finish(std::optional<Scale> scale, features::Schema& schema) && {
    scale_sparse();
    std::vector<features::Measure> measures;
    double variance = 0;
    for (const std::size_t input : numeric_) {
      const Summary& summary = summaries_[columns_[input]];
      if (summary.indicator || summary.deviation == 0 || summary.is_only_rounding()) continue;
      measures.push_back({columns_[input], summary});
      variance += summary.deviation * summary.deviation;
    }
    const bool one_unit =
        variance > 0 &&
        (scale ? *scale : features::choose_scale(training_, measures, alone_)) == Scale::shared;
    if (one_unit) pooled_ = std::sqrt(variance / static_cast<double>(measures.size()));
    if (!one_unit || numeric_.size() <= most_ramped) draw_sample();
    for (std::size_t k = 0; k < numeric_.size(); ++k) add_numeric(k);
    describe(schema);
    return {std::move(encoder_), one_unit};
  }

  [[nodiscard]] const std::vector<std::size_t>& columns() const { return columns_; }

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
    const Summary& summary = summaries_[columns_[numeric_[k]]];
    // The sample may have missed a rare value.
    if (values.empty() || std::ranges::min(values) == std::ranges::max(values))
      values.insert(values.end(), {summary.lowest, summary.highest});
    for (double& value : values) value = part_of(part, value);
    std::ranges::sort(values);
    return values;
  }

  void add_numeric(std::size_t k) {
    const std::size_t input = numeric_[k];
    const Summary& summary = summaries_[columns_[input]];
    if (summary.is_only_rounding()) {
      encoder_.numbers.push_back({.input = input,
                                  .center = summary.mean,
                                  .lowest = summary.mean,
                                  .highest = summary.mean,
                                  .gaps = summary.gaps});
      return;
    }
    const bool dated = table_.columns[columns_[input]].kind == Kind::date;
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
    if (dated) add_date_parts(k, summary.highest - summary.lowest);
    if (dated || pooled_ > 0 || numeric_.size() > most_ramped) return;
    // Whole numbers that are many and recur may be codes, whose order means nothing.
    if (std::ranges::all_of(sorted, [](double x) { return x == std::floor(x); }))
      add_keys(input, Part::value, sorted, 2 * most_bins);
  }

  // The far tail of incomes or sizes is real, and a target may be proportional to it. In units of
  // the whole deviation, a few wild cells leave this second copy near zero, and harmless.
  void add_unfenced(std::size_t input, const Summary& summary) {
    const double range = summary.highest - summary.lowest;
    if (summary.deviation < 1 / features::largest_input) return;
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
        if (code.keys.empty() || code.keys.back() != key)
          code.keys.push_back(static_cast<float>(key));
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
    const Summary& summary = summaries_[columns_[input]];
    std::set<float> keys;
    for (const std::size_t row : training_.rows) {
      const double cell = table_.at(row, columns_[input]);
      if (cell >= summary.lowest && cell <= summary.highest && keys.size() < sampled)
        keys.insert(static_cast<float>(part_of(part, cell)));
    }
    encoder_.categories.push_back(
        {.input = input, .part = part, .keys = {keys.begin(), keys.end()}, .has_statistics = true});
    return distinct;
  }

  bool add_text(std::size_t column, bool kept) {
    std::vector<features::Level> levels = features::find_levels(training_, column);
    const bool unique = !kept && features::is_text_identifier(table_, column, levels);
    const bool free = features::is_free_text(table_, column, levels);
    if (unique && !free) {
      features::warn_of_text_identifier(table_, column, levels, warnings_);
      return false;
    }
    features::require_listed(table_, column);
    if (free) {
      std::vector<std::string> texts;
      std::vector<std::size_t> rows;
      for (const features::Level& level : levels) {
        texts.push_back(level.spelling);
        rows.push_back(level.rows);
      }
      encoder_.words.push_back(fit_words(columns_.size(), texts, rows));
    }
    if (!unique) add_levels(std::move(levels), summaries_[column].gaps);
    return true;
  }

  // Statistics serve a rare level better than an indicator, which memorises its rows.
  void add_levels(std::vector<features::Level> levels, bool gaps) {
    std::ranges::sort(levels, [](const features::Level& a, const features::Level& b) {
      return std::tie(b.rows, a.spelling) < std::tie(a.rows, b.spelling);
    });
    CategoryCode code{.input = columns_.size(), .gaps = gaps};
    code.has_statistics = encoder_.statistics_width > 0 && levels.size() >= fewest_for_statistics;
    const std::size_t least = std::clamp<std::size_t>(training_.rows.size() / 100, 1, 10);
    const std::size_t most = most_indicators * (code.has_statistics ? 1 : 16);
    for (features::Level& level : levels) {
      const bool own = code.indicators < most && (level.rows >= least || !code.has_statistics);
      code.indicators += own ? 1 : 0;
      code.texts.pooled = !own;
      if (!own && !code.has_statistics) break;
      code.texts.levels.push_back(std::move(level.spelling));
      code.texts.variants.insert(code.texts.variants.end(), level.variants.begin(),
                                 level.variants.end());
    }
    encoder_.categories.push_back(std::move(code));
  }

  const features::Subset& training_;
  const features::Table& table_;
  Warnings& warnings_;
  ThreadPool one_thread_{1};  // So that the sums do not depend on the machine.
  Communicator alone_;
  std::vector<Summary> summaries_;
  std::vector<table::Fence> fences_;
  std::vector<Summary> unfenced_;  // If there are fences.
  bool mostly_zero_;
  std::vector<bool> often_set_;
  double pooled_ = 0;                 // The deviation of numbers in one unit.
  std::vector<std::size_t> columns_;  // Of the inputs.
  std::vector<std::size_t> numeric_;  // The inputs that become numbers.
  std::vector<std::vector<double>> sample_;
  Encoder encoder_;
};

}  // namespace

FittedEncoder fit_encoder(const features::Subset& training, const std::vector<std::size_t>& kept,
                          std::optional<Scale> scale, std::size_t statistics_width,
                          features::Schema& schema, Warnings& warnings) {
  EncoderFitter fitter(training, statistics_width, warnings);
  fitter.fence(features::fenceable(schema, kept));
  for (const std::size_t column : schema.inputs)
    fitter.add(column, features::is_kept(schema, kept, column));
  if (fitter.columns().empty()) features::refuse_for_no_columns(training.table);
  schema.inputs = fitter.columns();
  return std::move(fitter).finish(scale, schema);
}

}  // namespace rankstream::encodings
