#include "spec/levels.h"

#include <cmath>

#include "core/rows.h"
#include "io/date.h"
#include "io/number.h"
#include "io/unicode.h"
#include "table/csv_cell.h"

namespace rankstream::spec {
namespace {

// One format may have held a fraction as a float, and another as a double.
double as_key(double number) {
  return number == std::floor(number) ? number : static_cast<float>(number);
}

// pandas reads the code 007 as 7, and writes it as 7.0 once its column has a gap. Past 2^53 a
// number no longer tells codes apart, and a bound is not its number.
std::optional<double> number_of(std::string_view text) {
  const std::optional<double> number =
      io::split_quantity(text) ? std::nullopt : table::parse_value(trim(text));
  return number && std::abs(*number) < 0x1p53 ? number : std::nullopt;
}

// Formats spell a timestamp with T or a space, and in its own zone or in UTC.
std::string loose_key(std::string_view text) {
  const bool iso = text.size() > 15 && text[4] == '-' && text[13] == ':';
  const auto moment = iso ? io::parse_moment(text, DateOrder::year_first) : std::nullopt;
  return moment ? io::format_date(moment->days) : io::fold(text);
}

}  // namespace

LevelFinder::LevelFinder(const std::vector<std::string>& levels) {
  for (std::size_t k = 0; k < levels.size(); ++k) {
    spelled_.emplace(io::tidy(levels[k]), k);
    folded_.emplace(loose_key(levels[k]), k);
    // Of 3.1 and 3.10, the number itself is the one that is spelled as a number would be.
    if (const auto number = number_of(levels[k])) {
      const auto [place, added] = numbers_.emplace(as_key(*number), k);
      if (!added && levels[k] == table::spell_number(*number)) place->second = k;
    }
  }
}

std::size_t LevelFinder::find(std::string_view text) const {
  const auto found = spelled_.find(io::tidy(text));
  return found != spelled_.end() ? found->second : find_stray(text);
}

std::size_t LevelFinder::find_stray(std::string_view text) const {
  if (const auto found = folded_.find(loose_key(text)); found != folded_.end())
    return found->second;
  const std::optional<double> number = numbers_.empty() ? std::nullopt : number_of(text);
  return number ? find(*number) : absent;
}

std::size_t LevelFinder::find(double number) const {
  const auto found = numbers_.find(as_key(number));
  return found != numbers_.end() ? found->second : absent;
}

}  // namespace rankstream::spec
