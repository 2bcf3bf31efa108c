#include "io/date_pattern.h"

#include <algorithm>

#include "core/text.h"

namespace rankstream::io {
namespace {

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

// A field, which is a run of one letter, or a text that must stand as it is.
struct PatternPiece {
  std::string_view text;
  bool literal;
};

PatternPiece take_piece(std::string_view& pattern) {
  if (take_prefix(pattern, "''")) return {"'", true};
  const bool quoted = take_prefix(pattern, "'");
  const bool field = !quoted && is_letter(pattern[0]);
  std::size_t size = field ? pattern.find_first_not_of(pattern[0]) : 1;
  if (quoted) size = pattern.find('\'');
  // Of two quotes within quotes, the first is text and the second opens the rest.
  const bool doubled = quoted && size < pattern.size() && pattern.substr(size).starts_with("''");
  const std::string_view text = pattern.substr(0, doubled ? size + 1 : size);
  pattern.remove_prefix(text.size());
  if (quoted && !doubled) take_prefix(pattern, "'");
  return {text, !field};
}

template <class Test>
std::string_view take_while(std::string_view& text, std::size_t most, const Test& test) {
  const std::string_view start = text.substr(0, most);
  const std::string_view run(start.begin(), std::ranges::find_if_not(start, test));
  text.remove_prefix(run.size());
  return run;
}

struct DateFields {
  // A number that another field follows at once has as many digits as its field has letters.
  bool take(std::string_view field, bool abutting, std::string_view& text) {
    constexpr std::size_t longest = 9;
    const char letter = field[0];
    if (letter == 'z' || letter == 'Z' || letter == 'X') {
      zone = take_while(text, longest, [](char c) { return c != ' ' && c != ','; });
      if (zone.size() > 3) take_prefix(zone, "GMT");
      return !zone.empty();
    }
    if (letter == 'E' || letter == 'a' || (letter == 'M' && field.size() > 2)) {
      const std::string_view word = take_while(text, longest, is_letter);
      if (letter != 'E') (letter == 'a' ? half : month) = word;
      return !word.empty();
    }
    const std::string_view digits = take_while(text, abutting ? field.size() : longest, is_digit);
    std::string_view unread = digits;
    const std::size_t number = take_count(unread).value_or(0);
    const std::size_t century = number < 69 ? 2000 : 1900;
    switch (letter) {
      case 'y':
      case 'Y': year = number + (field.size() <= 2 && digits.size() == 2 ? century : 0); break;
      case 'M': month = digits; break;
      case 'd': day = digits; break;
      case 'h': hour = number == 12 ? 0 : number; break;
      case 'k': hour = number == 24 ? 0 : number; break;
      case 'm': minute = number; break;
      case 's': second = number; break;
      case 'S': fraction = digits; break;
      default: hour = number;
    }
    return !digits.empty();
  }

  std::size_t year = 1970;
  std::string_view month = "01";
  std::string_view day = "01";
  std::size_t hour = 0;
  std::size_t minute = 0;
  std::size_t second = 0;
  std::string_view fraction;  // Java counts milliseconds, so that 5 is 0.005 seconds.
  std::string_view half;
  std::string_view zone;
};

}  // namespace

bool is_readable_pattern(std::string_view pattern) {
  while (!pattern.empty()) {
    const auto [text, literal] = take_piece(pattern);
    if (!literal && text.find_first_of("yYMdEaHhKkmsSzZX") != 0) return false;
  }
  return true;
}

std::optional<std::string> to_year_first(std::string_view text, std::string_view pattern) {
  DateFields fields;
  while (!pattern.empty()) {
    const auto [piece, literal] = take_piece(pattern);
    const bool abutting = !pattern.empty() && is_letter(pattern[0]);
    if (!(literal ? take_prefix(text, piece) : fields.take(piece, abutting, text)))
      return std::nullopt;
  }
  if (!text.empty()) return std::nullopt;
  const auto& [year, month, day, hour, minute, second, fraction, half, zone] = fields;
  std::string date = fmt::format("{:04}-{:0>2}-{:0>2}", year, month, day);
  if (hour + minute + second + fraction.size() + half.size() + zone.size() == 0) return date;
  date += fmt::format(" {:02}:{:02}:{:02}", hour, minute, second);
  if (!fraction.empty()) date += fmt::format(".{:0>3}", fraction);
  return date.append(half.empty() ? "" : " ")
      .append(half)
      .append(half.empty() || zone.empty() ? "" : " ")
      .append(zone);
}

}  // namespace rankstream::io
