#include "io/date.h"

#include <algorithm>
#include <array>
#include <chrono>

#include "core/text.h"

namespace rankstream::io {
namespace {

constexpr double seconds_per_day = 86400;

// A number, or a month's name, which has no digits.
struct Part {
  int value = 0;
  std::size_t digits = 0;
};

std::optional<Part> take_number(std::string_view& text) {
  Part part;
  for (; !text.empty() && is_digit(text.front()); text.remove_prefix(1)) {
    if (++part.digits > 4) return std::nullopt;
    part.value = part.value * 10 + (text.front() - '0');
  }
  return part.digits > 0 ? std::optional(part) : std::nullopt;
}

std::optional<Part> take_part(std::string_view& text) {
  if (text.empty() || is_digit(text.front())) return take_number(text);
  constexpr std::array<std::string_view, 12> months{
      "january", "february", "march",     "april",   "may",      "june",
      "july",    "august",   "september", "october", "november", "december"};
  const std::string_view word = text.substr(0, text.find_first_of(" -/.,0123456789"));
  for (std::size_t month = 0; month < months.size() && word.size() >= 3; ++month) {
    if (same_word(word, months[month].substr(0, word.size()))) {
      text.remove_prefix(word.size());
      return Part{static_cast<int>(month) + 1, 0};
    }
  }
  return std::nullopt;
}

std::optional<char> take_mark(std::string_view& text) {
  const char mark = text.empty() ? '\0' : text.front();
  if (mark != '-' && mark != '/' && mark != '.' && mark != ' ' && mark != ',') return std::nullopt;
  text.remove_prefix(1);
  if (mark == ',' || mark == '.') take_prefix(text, " ");
  return mark;
}

std::optional<double> days(Part year, Part month, Part day) {
  constexpr int first_short_year = 69;  // As in POSIX: 69 is 1969, and 68 is 2068.
  if (year.digits == 2) year.value += year.value < first_short_year ? 2000 : 1900;
  if ((year.digits != 2 && year.digits != 4) || month.digits > 2 || day.digits == 0 ||
      day.digits > 2) {
    return std::nullopt;
  }
  const std::chrono::year_month_day date{std::chrono::year(year.value),
                                         std::chrono::month(static_cast<unsigned>(month.value)),
                                         std::chrono::day(static_cast<unsigned>(day.value))};
  if (!date.ok()) return std::nullopt;
  return static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count());
}

void skip_weekday(std::string_view& text) {
  constexpr std::array<std::string_view, 7> weekdays{"monday", "tuesday",  "wednesday", "thursday",
                                                     "friday", "saturday", "sunday"};
  if (text.empty() || is_digit(text.front())) return;
  const std::string_view word = text.substr(0, text.find_first_of(" ,"));
  if (word.size() >= 3 && std::ranges::any_of(weekdays, [&](std::string_view day) {
        return same_word(word, day.substr(0, word.size()));
      })) {
    text.remove_prefix(word.size());
    take_prefix(text, ",");
    text = trim(text);
  }
}

// 2024-01-31 is how programs write dates, so large files are full of them.
bool starts_with_iso_day(std::string_view text) {
  return text.size() >= 10 && text[4] == '-' && text[7] == '-' &&
         std::ranges::all_of(std::array{0, 1, 2, 3, 5, 6, 8, 9},
                             [&](std::size_t i) { return is_digit(text[i]); });
}

std::optional<double> take_day(std::string_view& text, DateOrder order) {
  if (starts_with_iso_day(text)) {
    const auto pair = [&](std::size_t i) { return (text[i] - '0') * 10 + text[i + 1] - '0'; };
    const auto day = days({pair(0) * 100 + pair(2), 4}, {pair(5), 2}, {pair(8), 2});
    text.remove_prefix(10);
    return day;
  }
  skip_weekday(text);
  const auto first = take_part(text);
  if (first && first->digits > 0 && !text.empty() && text.front() >= 'A') {  // 18Sep2024
    const auto month = take_part(text);
    const auto year = take_number(text);
    return month && year ? days(*year, *month, *first) : std::nullopt;
  }
  const auto mark = take_mark(text);
  const auto second = take_part(text);
  if (!first || !mark || !second) return std::nullopt;
  if (text.empty()) {  // A month stands for its first day.
    if (first->digits == 0 && (second->digits == 4 || (second->digits == 2 && mark == '-')))
      return days(*second, *first, {1, 1});
    if (first->digits == 4 && second->digits == 2 && mark == '-') {
      return days(*first, *second, {1, 1});
    }
    return std::nullopt;
  }
  const auto next_mark = take_mark(text);
  const auto third = take_number(text);
  if (!next_mark || !third) return std::nullopt;
  if (first->digits == 0) return days(*third, *first, *second);
  if (second->digits != 0 && (mark != next_mark || mark == ' ' || mark == ',')) return std::nullopt;
  if (first->digits == 4) return days(*first, *second, *third);
  // 1.2.10 is a version.
  if (mark == '.' && third->digits == 2 && first->digits + second->digits == 2) return std::nullopt;
  if (order == DateOrder::year_first) return days(*first, *second, *third);
  const bool day_first = second->digits == 0 || order == DateOrder::day_first;
  return day_first ? days(*third, *second, *first) : days(*third, *first, *second);
}

std::optional<double> zone_seconds(std::string_view text) {
  if (text.empty()) return 0;
  constexpr std::array<std::pair<std::string_view, int>, 16> zones{{{"Z", 0},
                                                                    {"UTC", 0},
                                                                    {"GMT", 0},
                                                                    {"BST", 1},
                                                                    {"CET", 1},
                                                                    {"CEST", 2},
                                                                    {"EET", 2},
                                                                    {"EEST", 3},
                                                                    {"JST", 9},
                                                                    {"EST", -5},
                                                                    {"EDT", -4},
                                                                    {"CDT", -5},
                                                                    {"MST", -7},
                                                                    {"MDT", -6},
                                                                    {"PST", -8},
                                                                    {"PDT", -7}}};
  for (const auto& [name, hours] : zones) {
    if (text == name) return hours * 3600.0;
  }
  const bool west = take_prefix(text, "-");
  if (!west && !take_prefix(text, "+")) return std::nullopt;
  const auto hours = take_number(text);
  const auto minutes = take_prefix(text, ":") ? take_number(text) : Part{};
  if (!hours || !minutes || !text.empty()) return std::nullopt;
  const int total = hours->digits == 4 ? hours->value / 100 * 60 + hours->value % 100
                                       : hours->value * 60 + minutes->value;
  return (west ? -60.0 : 60.0) * total;
}

std::optional<double> time_seconds(std::string_view text, bool duration) {
  auto hour = take_number(text);
  const auto minute = take_prefix(text, ":") ? take_number(text) : std::nullopt;
  const auto second = take_prefix(text, ":") ? take_number(text) : Part{};
  if (!hour || !minute || !second || (hour->value > 24 && !duration) || minute->digits != 2 ||
      minute->value > 59 || second->value > 60) {
    return std::nullopt;
  }
  double fraction = 0;
  if (take_prefix(text, ".")) {
    for (double unit = 0.1; !text.empty() && is_digit(text.front()); text.remove_prefix(1)) {
      fraction += unit * (text.front() - '0');
      unit /= 10;
    }
  }
  text = trim(text);
  const bool afternoon = same_word(text.substr(0, 2), "pm");
  if (afternoon || same_word(text.substr(0, 2), "am")) {
    hour->value = hour->value % 12 + (afternoon ? 12 : 0);
    text = trim(text.substr(2));
  }
  const auto zone = zone_seconds(text);
  if (!zone) return std::nullopt;
  return (hour->value * 60 + minute->value) * 60 + second->value + fraction - *zone;
}

}  // namespace

std::optional<double> parse_date(std::string_view text, DateOrder order) {
  double day = 0;
  const bool dated = text.size() < 3 || (text[1] != ':' && text[2] != ':');
  if (dated) {
    const auto date = take_day(text, order);
    if (!date || text.empty()) return date;
    if (!take_prefix(text, "T") && !take_prefix(text, ", ") && !take_prefix(text, " ")) {
      return std::nullopt;
    }
    day = *date;
  }
  const auto seconds = time_seconds(trim(text), !dated);
  if (!seconds) return std::nullopt;
  return (day * seconds_per_day + *seconds) / seconds_per_day;
}

}  // namespace rankstream::io
