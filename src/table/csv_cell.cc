#include "table/csv_cell.h"

#include <algorithm>
#include <array>

#include "core/text.h"
#include "io/date.h"
#include "io/number.h"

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

Look look_of(std::string_view cell, const Dialect& dialect) {
  if (io::parse_number(cell, '.') || io::parse_number(cell, ',') ||
      io::parse_date(cell, DateOrder::day_first) || io::parse_date(cell, DateOrder::month_first)) {
    return Look::value;
  }
  return is_missing_number(cell, dialect) ? Look::missing : Look::text;
}

}  // namespace rankstream::table
