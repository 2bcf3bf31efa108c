#include <algorithm>
#include <cmath>

#include "core/pages.h"
#include "encode/fit_encoder.h"
#include "table/csv_cell.h"

namespace rankstream::encode {
namespace {

using spec::Summary;

// An indicator that is set in a row or two can only memorise those rows.
CategoryCode pool_rare(std::size_t input, const std::vector<spec::Level>& levels, bool gaps,
                       bool guarded) {
  constexpr std::size_t most_levels = 1000;
  const auto size = [](const spec::Level& level) {
    return std::max(static_cast<double>(level.rows), level.weight);
  };
  std::vector<double> sizes(levels.size());
  std::ranges::transform(levels, sizes.begin(), size);
  std::ranges::sort(sizes, std::greater());
  double rows = 0;
  for (const spec::Level& level : levels) rows += static_cast<double>(level.rows);
  double least = std::clamp(rows / 200, 2.0, 5.0);
  if (sizes.size() > most_levels)
    least = std::max(least, std::nextafter(sizes[most_levels], 1e300));
  if (std::ranges::count_if(sizes, [&](double s) { return s < least; }) < 2 ||
      (sizes[0] < least && sizes.size() <= most_levels))
    least = 0;

  // A level of one row may name a person, so it is not listed if any other recurs.
  const auto is_lone = [](const spec::Level& level) { return level.rows < 2; };
  const bool hides = guarded && !std::ranges::all_of(levels, is_lone);
  CategoryCode code{input};
  double most = 0;
  for (const spec::Level& level : levels) {
    const bool rare = size(level) < least || (hides && is_lone(level) && level.weight < 2);
    code.pooled = code.pooled || rare;
    if (rare) continue;
    if (!guarded && level.weight > most) code.gap_level = code.levels.size();
    most = std::max(most, level.weight);
    add_level(level, gaps || !guarded, code);
  }
  if (gaps && guarded) {
    code.gap_level = code.levels.size();
    code.levels.emplace_back();
  }
  code.indicators = code.levels.size();
  return code;
}

// Only a column that is mostly not zero can have a mean beyond its deviation. The others keep their
// zeros and their sizes, but come within 1. If all are far smaller than that, they grow alike.
void scale_sparse_columns(const std::vector<Summary>& summaries, std::vector<NumberCode>& codes) {
  const auto is_full = [](const Summary& column) {
    return !column.indicator && std::abs(column.mean) > column.deviation;
  };
  const auto peak = [](const Summary& column) { return std::max(column.highest, -column.lowest); };
  double unit = 0;
  for (const Summary& column : summaries) unit = std::max(unit, is_full(column) ? 0 : peak(column));
  constexpr double small = 0.25;
  if (unit >= small || unit <= 1 / spec::largest_input) unit = 1;
  for (std::size_t j = 0; j < codes.size(); ++j) {
    const bool full = is_full(summaries[j]);
    const double size = full ? summaries[j].deviation : std::max(unit, peak(summaries[j]));
    if (full) codes[j].center = codes[j].fill;
    if (size > 1 / spec::largest_input) codes[j].factor = 1 / size;
  }
}

}  // namespace

void add_level(const spec::Level& level, bool gaps, CategoryCode& code) {
  if (!gaps && (level.spelling == "None" || table::is_missing(level.spelling, {})))
    code.gap_level = code.levels.size();
  code.levels.push_back(level.spelling);
  code.variants.insert(code.variants.end(), level.variants.begin(), level.variants.end());
}

void fit_scale(const std::vector<Summary>& summaries, Encoder& encoder) {
  double variance = 0;
  double count = 0;
  for (const Summary& column : summaries) {
    variance += column.indicator ? 0 : column.deviation * column.deviation;
    count += column.indicator ? 0 : 1;
  }
  const double pooled = count > 0 ? std::sqrt(variance / count) : 0;
  for (std::size_t j = 0; j < summaries.size(); ++j) {
    const Summary& column = summaries[j];
    NumberCode& code = encoder.numbers[j];
    // With a float for the mean, bytes and floats are scaled without doubles.
    const double rounded = static_cast<float>(column.mean);
    code.fill = std::abs(rounded - column.mean) <= 1e-5 * column.deviation ? rounded : column.mean;
    if (column.indicator || encoder.scale == Scale::none || encoder.scale == Scale::sparse)
      continue;
    const double deviation = encoder.scale == Scale::shared ? pooled : column.deviation;
    code.center = code.fill;
    code.factor = deviation > 1 / spec::largest_input ? 1 / deviation : 1;
  }
  if (encoder.scale == Scale::sparse) scale_sparse_columns(summaries, encoder.numbers);
}

Encoder fit_plain(const spec::Subset& training, const spec::DataSpec& spec,
                  const spec::Profile& profile, Warnings& warnings) {
  Encoder encoder{.plain = true, .scale = profile.scale};
  const bool scaled = profile.scale != Scale::none;
  const bool flags =
      spec.guarded && !profile.mostly_zero && scaled && profile.scale != Scale::sparse;
  std::vector<Summary> summaries;
  reserve_huge(summaries, spec.inputs.size());
  reserve_huge(encoder.numbers, spec.inputs.size());
  std::vector<std::size_t> constants;  // They vary only by rounding.
  for (std::size_t i = 0; i < spec.inputs.size(); ++i) {
    const Summary& summary = profile.summaries[spec.inputs[i]];
    if (const auto texts = profile.texts.find(i); texts != profile.texts.end()) {
      const std::vector<spec::Level>& levels = texts->second.levels;
      const CategoryCode& code =
          encoder.categories.emplace_back(pool_rare(i, levels, summary.gaps, spec.guarded));
      if (!code.pooled) continue;
      warnings.add("{}, {}: {} rare levels of its {} share one indicator.", training.table.source,
                   training.table.column_name(spec.inputs[i]),
                   levels.size() - code.levels.size() + std::ranges::count(code.levels, ""),
                   levels.size());
      continue;
    }
    // That a cell is wild may be the very thing to learn from, however seldom it is.
    constexpr double fewest_gaps = 4.5;
    const bool gaps = summary.missing * static_cast<double>(training.rows.size()) > fewest_gaps ||
                      std::ranges::count(spec.fences, i, &table::Fence::column) > 0;
    if (spec.guarded && summary.is_only_rounding()) constants.push_back(summaries.size());
    encoder.numbers.push_back({.input = i, .gaps = flags && gaps});
    summaries.push_back(summary);
  }
  // Where so many columns have gaps, the indicators would cost more than they tell.
  constexpr std::ptrdiff_t most_flagged = 200;
  if (std::ranges::count_if(encoder.numbers, &NumberCode::gaps) > most_flagged) {
    for (NumberCode& code : encoder.numbers) code.gaps = false;
  }
  for (const std::size_t j : constants) summaries[j].deviation = 0;
  fit_scale(summaries, encoder);
  for (const std::size_t j : constants) {
    if (scaled)
      encoder.numbers[j].factor =
          std::min(encoder.numbers[j].factor, 1 / std::max(std::abs(summaries[j].mean), 1.0));
  }
  return encoder;
}

}  // namespace rankstream::encode
