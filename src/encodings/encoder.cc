#include "encodings/encoder.h"

#include <algorithm>
#include <chrono>
#include <cmath>

namespace rankstream::encodings {

using features::absent;

double part_of(Part part, double cell) {
  if (part == Part::value || std::isnan(cell)) return cell;
  const double days = static_cast<float>(std::clamp(cell, first_day, last_day));
  const double hours = std::floor(days * 24 + hour_slack);
  const double day = std::floor(hours / 24);
  const std::chrono::sys_days date{std::chrono::days{static_cast<int>(day)}};
  switch (part) {
    case Part::season: return (400 * day - era_days * std::floor(400 * day / era_days)) / era_days;
    case Part::month: return static_cast<unsigned>(std::chrono::year_month_day(date).month());
    case Part::day_of_month: return static_cast<unsigned>(std::chrono::year_month_day(date).day());
    case Part::weekday: return std::chrono::weekday(date).c_encoding();
    case Part::hour: return (days - day) * 24;
    case Part::day: return day;
    default: return hours;
  }
}

double NumberCode::place(double x) const {
  if (x <= knots.front()) return 0;
  if (x >= knots.back()) return 1;
  const auto above = std::ranges::upper_bound(knots, x);
  const double within = (x - above[-1]) / (*above - above[-1]);
  return (static_cast<double>(above - knots.begin() - 1) + within) /
         static_cast<double>(knots.size() - 1);
}

std::size_t CategoryCode::find(double x) const {
  if (std::isnan(x)) return listed() + 1;
  const auto key = static_cast<float>(x);
  const auto found = std::ranges::lower_bound(keys, key);
  return found != keys.end() && *found == key ? static_cast<std::size_t>(found - keys.begin())
                                              : listed();
}

std::size_t CategoryCode::indicator(std::size_t level) const {
  if (level < indicators) return level;
  if (level > listed() && gaps) return width() - 1;
  return texts.pooled ? indicators : absent;
}

std::size_t Encoder::statistics() const {
  return statistics_width * static_cast<std::size_t>(std::ranges::count(
                                categories, true, &CategoryCode::has_statistics));
}

std::size_t Encoder::sparse_features() const {
  std::size_t count = sparse.size();
  for (const WordCode& code : words) count += code.buckets.size();
  return count;
}

features::Schema schema_with_sizes(features::Schema schema, const Encoder& encoder,
                                   const features::TargetEncoding& targets) {
  features::mark_literal(targets, schema);
  const auto field = [&](std::size_t input) -> auto& {
    return schema.fields[schema.inputs[input]];
  };
  for (const NumberCode& code : encoder.numbers) {
    double& typical = field(code.input).typical;
    if (typical == 0) typical = std::abs(code.center) + 1 / code.factor;
  }
  for (const CategoryCode& code : encoder.categories) {
    if (code.texts.levels.empty()) continue;
    features::mark_literal(code.texts, schema.spelling, field(code.input));
    if (code.gaps) field(code.input).null_is_none = false;
    field(code.input).knows = [finder = features::LevelFinder(code.texts)](std::string_view text) {
      return finder.find(text) != absent;
    };
  }
  for (const WordCode& code : encoder.words) field(code.input).knows = {};
  return schema;
}

}  // namespace rankstream::encodings
