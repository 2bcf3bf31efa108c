#include "infer/types.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include "io/date.h"
#include "io/number.h"
#include "io/unicode.h"

namespace rankstream::infer {
namespace {

using table::ColumnState;
using table::Tally;
using table::Typing;

// Up to so many distinct values are as likely levels as measurements.
constexpr std::size_t few_values = 20;

bool is_decorated(const Tally& seen) { return seen.units || seen.bounds; }

// A few words among many numbers are mistakes to report, not categories.
bool has_words(const ColumnState& column) {
  const Tally& seen = column.seen;
  const std::size_t values = seen.values();
  if (seen.truths > 0 && seen.truths == seen.words.count && values + seen.placeholders.count == 0)
    return column.rule.target;
  if (values == seen.infinite.count) return seen.words || seen.placeholders;
  // House numbers such as 12B have no unit.
  const std::size_t strays = seen.units.count * 2 < values ? seen.units.count : 0;
  const std::size_t words = seen.words.count + strays;
  return (words * 9 > values - strays && (words > 1 || values < 2)) ||
         (seen.words && seen.units.count * 2 >= values);
}

// Texts by their type are labels or codes, if they are a target's or are whole numbers.
bool is_meant_as_text(const ColumnState& column) {
  const Tally& seen = column.seen;
  if (column.rule.target && column.source.typing == Typing::nullable) return !is_decorated(seen);
  return seen.values() > 0 && seen.values() == seen.whole_numbers && seen.marker.empty();
}

// Whether reading a few levels as numbers would lose some: "none" beside "1 year", "<1" beside "1",
// 3G, or only "<=50K" and ">50K".
bool are_ranges(const Tally& seen) {
  std::set<double> bare;
  std::set<double> bounded;
  for (const auto& [cell, rows] : seen.spellings) {
    const auto quantity = io::split_quantity(cell.second);
    (quantity && quantity->bound ? bounded : bare).insert(cell.first);
  }
  const auto both = static_cast<std::size_t>(
      std::ranges::count_if(bounded, [&](double bound) { return bare.contains(bound); }));
  if (bare.size() + bounded.size() > few_values) return both * 2 > bare.size();
  const bool grade = seen.unit.size() == 1 && seen.unit[0] <= 'Z' &&
                     seen.units.cell.find(' ') == std::string::npos;
  return seen.placeholders || grade || (seen.bounds && bare.size() <= bounded.size()) || both > 0;
}

// A number without the column's unit, if that may be no oversight: 900 beside 2.0K, or 12 beside
// 12A. Zero needs no unit.
std::optional<std::string> bare_number(const Tally& seen) {
  std::optional<std::string> first;
  std::size_t bare = 0;
  std::size_t all = 0;
  for (const auto& [cell, rows] : seen.spellings) {
    all += rows;
    if (cell.first == 0 || io::split_quantity(cell.second)) continue;
    bare += rows;
    if (!first) first = cell.second;
  }
  return seen.units && (seen.unit.size() == 1 || bare * 10 > all) ? first : std::nullopt;
}

// Whether two common spellings of one number are two things: 3.1 and 3.10, or 7 and 007. A column
// that also has 3.00 only mixes two formats.
bool has_twins(const ColumnState& column) {
  const auto& spellings = column.seen.spellings;
  if (column.seen.is_varied() || (!column.rule.target && spellings.size() >= 5 * few_values))
    return false;
  const auto digits = [](std::string_view text) {
    take_suffix(text, ".0");
    return std::ranges::count_if(text, is_digit);
  };
  bool twins = false;
  for (auto one = spellings.begin(); one != spellings.end(); ++one) {
    const auto& [value, text] = one->first;
    if (text.ends_with(".00") || text.ends_with(",00")) return false;
    for (auto other = std::next(one); other != spellings.end() && other->first.first == value;
         ++other) {
      const auto [less, more] = std::minmax(one->second, other->second);
      twins = twins || (digits(text) != digits(other->first.second) && is_common(less, more));
    }
  }
  return twins;
}

// Past 2^53 a double merges neighbouring codes. Nanoseconds are as long, but seldom recur.
bool has_long_codes(const table::Table& table, const ColumnState& column) {
  if (!column.seen.long_integers) return false;
  std::set<double> distinct;
  std::size_t cells = 0;
  for (std::size_t row = 0; row < table.rows(); row += table.rows() / 100'000 + 1) {
    const double cell = table.at(row, column.index);
    if (!std::isnan(cell)) distinct.insert(cell);
    cells += std::isnan(cell) ? 0 : 1;
  }
  return distinct.size() * 10 < cells * 9;
}

// Offsets that change by the day are many places' clocks, and the commonest stands for all.
table::Zone zone_of(const Tally& seen) {
  std::map<double, double> by_time;
  std::map<double, std::size_t> days;
  for (const auto& [key, clock] : seen.offsets) {
    by_time[clock] = key.second;
    ++days[key.second];
  }
  table::Zone zone;
  for (const auto& [clock, offset] : by_time) {
    if (zone.offsets.empty() || zone.offsets.back().second != offset)
      zone.offsets.emplace_back(clock, offset);
  }
  if (days.empty()) return zone;
  const double years = (by_time.rbegin()->first - by_time.begin()->first) / 365;
  if (days.size() == 1 || static_cast<double>(zone.offsets.size()) > 4 * years + 4)
    zone.offsets = {{0, std::ranges::max_element(days, {}, [](const auto& entry) {
                          return entry.second;
                        })->first}};
  return zone;
}

void doubt_words(const table::Table& table, ColumnState& column) {
  if (column.seen.words && column.seen.numbers.count > column.seen.words.count && !column.kind)
    column.doubt = message(
        "{} is not a number, so the whole column is read as text. If it means no value, name it "
        "with `dialect.missing`.",
        column.place(column.seen.words, table));
}

// Text is never taken back, so part of a file can only prove it for a column of words alone.
bool is_text(const table::Table& table, ColumnState& column, bool whole) {
  const Tally& seen = column.seen;
  if (!whole) return !column.kind && seen.values() == 0 && has_words(column);
  if (has_long_codes(table, column)) return true;
  if (column.kind) return false;
  if (has_words(column) || is_meant_as_text(column)) {
    if (is_decorated(seen)) doubt_words(table, column);
    return true;
  }
  if (column.assumed.counted && ((is_decorated(seen) && are_ranges(seen)) || has_twins(column)))
    return true;
  const std::optional<std::string> bare = bare_number(seen);
  if (seen.units && seen.units.count * 2 < seen.values()) {
    if (column.problem.text.empty())
      column.problem = message(
          "{} is not a number like the rest of the column, which has no unit. Correct it, or give "
          "the column to `categorical` or `ignore`.",
          column.place(seen.units, table));
  } else if (bare) {
    (column.rule.target ? column.problem : column.doubt) = message(
        "{} has a unit that {} lacks, so the column is not read as numbers. Write all in one unit.",
        column.place(seen.units, table), in_quotes(*bare));
    return !column.rule.target;
  }
  // Texts by their type stay usable as such, even if they fail as numbers or dates.
  if (column.source.typing != Typing::nullable || column.problem.text.empty()) return false;
  column.doubt = message("{} Until then the column is text.", column.problem);
  return true;
}

void infer_column(const table::Table& table, ColumnState& column, bool whole) {
  const Tally& seen = column.seen;
  table::Assumption& assumed = column.assumed;
  if (assumed.text) {
    doubt_words(table, column);
  } else if (is_text(table, column, whole)) {
    assumed.text = true;
    column.reading.unit = column.rule.target && !seen.words ? seen.unit : "";
  } else if (!assumed.compact) {
    // Only the count of each spelling can tell these from levels.
    assumed.counted = assumed.counted || is_decorated(seen) || seen.forms.allow_twins();
    column.reading.unit = seen.unit;
    column.reading.zone = zone_of(seen);
    assumed.zoned = seen.has_clock_times && !seen.offsets.empty();
    assumed.compact = column.reading.compact =
        whole && !column.rule.target && !seen.dates && holds_compact_dates(table, column.index);
  }
  // Beside the source's own gaps, NA was written on purpose.
  if (assumed.text && column.source.typing == Typing::nullable &&
      (column.rule.target || (seen.has_empty && !seen.marker.empty())))
    assumed.literal = true;
}

}  // namespace

// Of all numbers with 8 digits, few are dates. But codes may count from 20210101, so it takes a
// name that says so, or dates of several months.
bool holds_compact_dates(const table::Table& table, std::size_t column) {
  if (table.sparse || !table.named) return false;
  std::set<double> months;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const double cell = table.at(row, column);
    if (std::isnan(cell)) continue;
    if (cell < 1800'00'00 || (cell > 2200'00'00 && cell != 9999'12'31) || !io::compact_date(cell))
      return false;
    months.insert(std::floor(cell / 100));
  }
  const std::string name = io::fold(table.columns[column].name);
  const bool named =
      std::ranges::any_of(std::array{"dat", "day", "time", "dt", "ymd"},
                          [&](const char* word) { return name.find(word) != std::string::npos; });
  return months.size() > (named ? 0 : 2) && (named || table.rows() >= 10);
}

void infer_types(const table::Table& table, std::span<ColumnState> columns, bool whole) {
  for (ColumnState& column : columns) {
    if (!column.rule.kind && column.source.length == 0) infer_column(table, column, whole);
  }
}

}  // namespace rankstream::infer
