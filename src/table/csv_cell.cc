#include "table/csv_cell.h"

#include <array>
#include <cmath>

#include "io/date.h"
#include "io/number.h"
#include "io/unicode.h"

namespace rankstream::table {
namespace {

using namespace std::string_view_literals;

constexpr std::array always_missing{"na"sv,   "n/a"sv,  "nan"sv, "null"sv,
                                    "#n/a"sv, "<na>"sv, "?"sv,   R"(\n)"sv};
constexpr std::array missing_numbers{
    "none"sv, "nil"sv, "missing"sv, "nat"sv,    "-nan"sv,  "n.a."sv,  "-"sv,       "--"sv,    "–"sv,
    "—"sv,    "."sv,   "#div/0!"sv, "#name?"sv, "#num!"sv, "#ref!"sv, "#value!"sv, "#null!"sv};

template <class Words>
bool is_one_of(std::string_view cell, const Words& words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return same_word(cell, word); });
}

}  // namespace

bool is_missing(std::string_view cell, const Dialect& dialect) {
  if (cell.empty()) return true;
  if (dialect.missing) return std::ranges::count(*dialect.missing, cell) > 0;
  return is_one_of(cell, always_missing);
}

bool is_missing_number(std::string_view cell, const Dialect& dialect) {
  return is_missing(cell, dialect) || is_one_of(cell, always_missing) ||
         is_one_of(cell, missing_numbers);
}

std::vector<double> missing_codes(const Dialect& dialect) {
  std::vector<double> codes;
  for (const std::string& text : dialect.missing.value_or(std::vector<std::string>())) {
    const auto code = io::parse_number(text, dialect.decimal.value_or('.'));
    if (code) codes.push_back(*code);
  }
  return codes;
}

std::string spell_number(double value) {
  const bool narrow = value != std::floor(value) && static_cast<float>(value) == value;
  return narrow ? fmt::format("{}", static_cast<float>(value)) : fmt::format("{}", value + 0.0);
}

std::optional<bool> parse_truth(std::string_view cell) {
  if (cell == "True" || cell == "TRUE" || cell == "true") return true;
  if (cell == "False" || cell == "FALSE" || cell == "false") return false;
  return std::nullopt;
}

bool is_same_unit(std::string_view one, std::string_view other) {
  const auto key = [](std::string_view unit) {
    if (unit.size() > 3) take_suffix(unit, "s");
    const bool mega = unit.size() > 1 && unit.size() <= 3 && unit[0] == 'M';
    return mega ? "M" + io::fold(unit.substr(1)) : io::fold(unit);
  };
  return one == other || key(one) == key(other);
}

std::optional<double> parse_value(std::string_view cell, char decimal, std::string_view unit) {
  if (const std::optional<bool> truth = parse_truth(cell)) return *truth ? 1 : 0;
  std::optional<double> value = io::parse_number(cell, decimal);
  const auto quantity = value ? std::nullopt : io::split_quantity(cell);
  if (quantity && (quantity->unit.empty() || is_same_unit(quantity->unit, unit)))
    value = io::parse_number(quantity->number, decimal);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

bool parse_vector(std::string_view cell, std::vector<double>& entries) {
  if (!(take_prefix(cell, "[") ? take_suffix(cell, "]")
                               : take_prefix(cell, "{") && take_suffix(cell, "}")))
    return false;
  const auto is_blank = [](char c) { return c == ' ' || c == '\n' || c == '\r'; };
  entries.clear();
  const char* next = std::ranges::find_if_not(cell, is_blank);
  while (next != cell.end()) {
    const char* end =
        std::find_if(next, cell.end(), [&](char c) { return c == ',' || is_blank(c); });
    const std::string_view word(next, end);
    const auto entry = io::parse_plain_number(word == "null" || word == "None" ? "nan" : word);
    if (!entry) return false;
    entries.push_back(*entry);
    next = std::find_if_not(end, cell.end(), is_blank);
    if (next != cell.end() && *next == ',') next = std::find_if_not(next + 1, cell.end(), is_blank);
  }
  return entries.size() > 1;
}

Look look_of(std::string_view cell, const Dialect& dialect) {
  if (std::vector<double> entries; parse_vector(cell, entries)) return Look::value;
  if (io::parse_number(cell, '.') || io::parse_number(cell, ',') ||
      io::parse_date(cell, DateOrder::day_first) || io::parse_date(cell, DateOrder::month_first)) {
    return Look::value;
  }
  return is_missing_number(cell, dialect) ? Look::missing : Look::text;
}

}  // namespace rankstream::table
