#include "encode/encoder.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>
#include <tuple>

namespace rankstream::encode {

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
  std::size_t below = 0;  // It is found without branches, each of which would be a toss-up.
  for (std::size_t count = knots.size(); count > 1; count -= count / 2)
    below += count / 2 * static_cast<std::size_t>(knots[below + count / 2] <= x);
  const double within = (x - knots[below]) / (knots[below + 1] - knots[below]);
  return (static_cast<double>(below) + within) / static_cast<double>(knots.size() - 1);
}

std::size_t CategoryCode::find(double x) const {
  if (std::isnan(x)) return std::min(gap_level, listed() + 1);
  const double key = float_keys ? static_cast<float>(x) : x;
  const auto found = std::ranges::lower_bound(keys, key);
  return found != keys.end() && *found == key ? static_cast<std::size_t>(found - keys.begin())
                                              : listed();
}

std::size_t CategoryCode::indicator(std::size_t level) const {
  if (level < indicators) return level;
  if (level > listed() && gaps) return width() - 1;
  return pooled ? indicators : absent;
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

std::vector<std::size_t> Encoder::inputs_of_bins(std::size_t code) const {
  const BinCode& own = binning.codes[code];
  std::vector<std::size_t> inputs;
  switch (own.formula) {
    case Formula::unused: break;
    case Formula::number: return {own.first};
    case Formula::category: return {categories[own.first].input};
    case Formula::word:
      for (std::size_t k = 0, end = sparse.size(); inputs.empty(); ++k) {
        end += words[k].buckets.size();
        if (own.first < end) inputs.push_back(words[k].input);
      }
      break;
    case Formula::cross:
      for (const std::size_t parent : binning.crosses[own.first].parents)
        inputs.push_back(inputs_of_bins(parent)[0]);
      break;
    default: return {binning.codes[own.first].first, binning.codes[own.second].first};
  }
  return inputs;
}

// A float32 is good to 6e-8 of its size, which must be small beside the deviation.
std::vector<bool> needs_doubles(const Encoder& encoder, std::size_t inputs) {
  std::vector<bool> wide(inputs);
  const auto is_blurred = [](double x) { return x == std::floor(x) && static_cast<float>(x) != x; };
  for (const NumberCode& code : encoder.numbers) {
    const bool close = std::ranges::adjacent_find(code.knots, [](double a, double b) {
                         return b - a < 1e-6 * std::abs(b);
                       }) != code.knots.end();
    if (close || std::abs(code.center * code.factor) >= 1e4) wide[code.input] = true;
  }
  for (const CategoryCode& code : encoder.categories) {
    if (std::ranges::any_of(code.keys, is_blurred)) wide[code.input] = true;
  }
  return wide;
}

Encoder identity_encoder(std::size_t inputs) {
  Encoder encoder{.plain = true, .numbers = std::vector<NumberCode>(inputs)};
  for (std::size_t i = 0; i < inputs; ++i) encoder.numbers[i].input = i;
  return encoder;
}

PlainLayout::PlainLayout(const Encoder& encoder)
    : firsts(encoder.numbers.size() + encoder.categories.size(), 1) {
  for (const CategoryCode& code : encoder.categories) firsts[code.input] = code.width();
  const std::size_t given = std::accumulate(firsts.begin(), firsts.end(), std::size_t{0});
  std::exclusive_scan(firsts.begin(), firsts.end(), firsts.begin(), std::size_t{0});
  for (const NumberCode& code : encoder.numbers) {
    if (code.gaps) flagged.push_back(code.input);
  }
  fill.resize(given + flagged.size());
  offset.resize(fill.size());
  factor.resize(fill.size(), 1);
  for (const NumberCode& code : encoder.numbers) {
    const std::size_t j = firsts[code.input];
    std::tie(fill[j], offset[j], factor[j]) = std::tuple(code.fill, code.center, code.factor);
  }
  for (const CategoryCode& code : encoder.categories) {
    if (const std::size_t k = code.indicator(code.find(NAN)); k != absent)
      fill[firsts[code.input] + k] = 1;
  }
}

bool is_affine(const spec::DataSpec& spec, const Encoder& encoder) {
  return encoder.plain && encoder.categories.empty() && spec.fences.empty() &&
         std::ranges::none_of(encoder.numbers, &NumberCode::gaps);
}

std::vector<std::string> feature_names(const spec::DataSpec& spec, const Encoder& encoder) {
  const PlainLayout layout(encoder);
  std::vector<std::string> names(layout.given_features());
  for (const NumberCode& code : encoder.numbers)
    names[layout.firsts[code.input]] = spec.input_name(code.input);
  for (const CategoryCode& code : encoder.categories) {
    for (std::size_t k = 0; k < code.width(); ++k) {
      const std::string level = k < code.levels.size() ? code.levels[k] : "(any other)";
      names[layout.firsts[code.input] + k] =
          spec.input_name(code.input) + "=" + (level.empty() ? "(missing)" : level);
    }
  }
  for (const std::size_t input : layout.flagged)
    names.push_back(spec.input_name(input) + "=(missing)");
  return names;
}

}  // namespace rankstream::encode
