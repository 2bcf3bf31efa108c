#include "io/date.h"

// Month names are English in every locale.
#define ONLY_C_LOCALE 1
#include <date/date.h>

#include <map>
#include <regex>
#include <sstream>
#include <unordered_map>

#include <algorithm>
#include <cmath>
#include "core/names.h"
#include "core/text.h"
#include "io/number.h"
#include "io/unicode.h"

// The patterns here say which spellings count as dates. The date library reads their fields.
namespace rankstream::io {
namespace {

using Reading = std::optional<double>;

constexpr double milliseconds_per_day = 86'400'000;

template <class Field>
std::optional<Field> parse_field(const std::string& text, const std::string& format) {
  std::istringstream stream(text);
  Field field{};
  date::from_stream(stream, format.c_str(), field);
  return stream.fail() ? std::nullopt : std::optional(field);
}

// A month or a weekday may be cut anywhere after three letters, as in "Sept".
template <class Field>
bool is_name(const std::string& word, const char* format) {
  const auto field = parse_field<Field>(word.substr(0, 3), format);
  return field && fold(date::format(format, *field)).starts_with(fold(word));
}

std::regex day_pattern(const std::string& pattern) {
  using fmt::arg;
  return std::regex(fmt::format(fmt::runtime(pattern), arg("_", "(?:[-/ ]|[.,] ?)"),
                                arg("n", R"((\d\d?))"), arg("word", "([A-Za-z]{3,9})"),
                                arg("month", R"((\d\d?|[A-Za-z]{3,9}))"),
                                arg("year", R"((\d\d|\d{4}))"), arg("full", R"((\d{4}))"),
                                arg("time", R"((?:(?:T|, | )\s*:)?)")));
}

// `text` ends in a colon if a time follows.
Reading read_day(std::string text, DateOrder order) {
  struct Spelling {
    std::regex pattern;
    std::array<int, 3> year_month_day;  // Groups of the pattern. Day 0 is the month's first.
    std::string_view orders = "dmy";    // What may come first, if the caller's order matters.
  };
  static const std::array spellings{
      Spelling{day_pattern("{full}{_}{month}{_}{n}{time}"), {1, 2, 3}},
      Spelling{day_pattern("{word}{_}{n}{_}{year}{time}"), {3, 1, 2}},
      Spelling{day_pattern("{n}{word}{year}{time}"), {3, 2, 1}},
      Spelling{day_pattern("{year}{_}{month}{_}{n}{time}"), {1, 2, 3}, "y"},
      Spelling{day_pattern("{n}{_}{n}{_}{year}{time}"), {3, 1, 2}, "m"},
      Spelling{day_pattern("{n}{_}{month}{_}{year}{time}"), {3, 2, 1}, "dm"},
      Spelling{day_pattern(R"({word}(?:-|{_}(?=\d\d\d)){year})"), {2, 1, 0}},
      Spelling{day_pattern(R"({full}-(\d\d))"), {1, 2, 0}}};
  // Versions such as 1.2.10, and numbers that are not joined by one kind of mark.
  static const std::regex lookalike = day_pattern(
      R"(^(?:(?:\d\. ?\d|\d\d\. ?{word}){_}\d\d(?!\d)|(?!\d+(?:-\d+-|/\d+/|\. ?\d+\.))\d+{_}\d+{_}))");
  static const std::regex weekday = day_pattern(R"(^{word}[ ,]\s*)");
  std::smatch found;
  if (std::regex_search(text, found, weekday) && is_name<date::weekday>(found[1], "%A"))
    text = found.suffix();
  if (std::regex_search(text, lookalike)) return std::nullopt;
  for (const auto& [pattern, groups, orders] : spellings) {
    if (orders.find(name_of(order)[0]) == std::string_view::npos ||
        !std::regex_match(text, found, pattern))
      continue;
    const std::string month = found[groups[1]];
    if (!is_digit(month[0]) && !is_name<date::month>(month, "%B")) break;
    const auto day = parse_field<date::sys_days>(
        fmt::format("{} {:.3} {}", found.str(groups[0]), month,
                    groups[2] > 0 ? found.str(groups[2]) : "1"),
        fmt::format("%{} %{} %d", found[groups[0]].length() == 2 ? 'y' : 'Y',
                    is_digit(month[0]) ? 'm' : 'b'));
    return day ? Reading(day->time_since_epoch().count()) : std::nullopt;
  }
  return std::nullopt;
}

// In minutes.
struct Clock {
  double time;
  std::optional<double> offset = {};
};

// For a time without its seconds. A time alone may be a duration.
std::optional<Clock> read_clock(const std::string& text, bool alone) {
  static const std::regex pattern(
      R"((\d{1,4}:[0-5]\d)\s*([AaPp][Mm])?\s*([A-Z]*|[-+](\d{3,4}|\d\d?(?::\d\d?)?)))");
  static const std::map<std::string, int> zones{{"Z", 0},    {"UTC", 0},  {"GMT", 0},  {"BST", 1},
                                                {"CET", 1},  {"CEST", 2}, {"EET", 2},  {"EEST", 3},
                                                {"JST", 9},  {"EST", -5}, {"EDT", -4}, {"CDT", -5},
                                                {"MST", -7}, {"MDT", -6}, {"PST", -8}, {"PDT", -7}};
  std::smatch found;
  if (!std::regex_match(text, found, pattern)) return std::nullopt;
  const auto minutes = [](const std::string& field, const char* format) {
    return parse_field<std::chrono::minutes>(field, format)
        .value_or(std::chrono::minutes())
        .count();
  };
  auto time = static_cast<double>(minutes(found[1], "%4H:%M"));
  if (time >= 25 * 60 && !alone) return std::nullopt;
  if (found[2].matched) time = std::fmod(time, 720) + (same_word(found.str(2), "pm") ? 720 : 0);
  if (found[3].length() == 0) return Clock{time};
  if (zones.contains(found[3])) return Clock{time, 60 * zones.at(found[3])};
  if (!found[4].matched) return std::nullopt;
  std::string zone = found[4];
  if (zone.size() > 2 && zone.find(':') > zone.size()) zone.insert(zone.size() - 2, ":");
  const auto offset = minutes(zone, zone.find(':') < zone.size() ? "%H:%M" : "%H");
  return Clock{time, found.str(3)[0] == '-' ? -offset : offset};
}

// Patterns and streams take microseconds, but a large table repeats few days and clock times.
template <class Setting, class Read>
auto remembered(const std::string& text, Setting setting, const Read& read)
    -> decltype(read(text, setting)) {
  constexpr std::size_t longest = 48;
  constexpr std::size_t most = 50'000;
  if (text.size() > longest) return std::nullopt;
  thread_local std::array<std::unordered_map<std::string, decltype(read(text, setting))>, 3>
      by_setting;
  auto& known = by_setting[static_cast<std::size_t>(setting)];
  if (const auto found = known.find(text); found != known.end()) return found->second;
  if (known.size() == most) known.clear();
  return known[text] = read(text, setting);
}

}  // namespace

std::string format_time(double days) {
  const long long milliseconds = std::llround(days * milliseconds_per_day);
  const long long seconds = milliseconds / 1000;
  return fmt::format("{:02}:{:02}:{:02}{}", seconds / 3600, seconds / 60 % 60, seconds % 60,
                     milliseconds % 1000 == 0 ? "" : fmt::format(".{:03}", milliseconds % 1000));
}

std::string format_date(double days) {
  constexpr double farthest = 1e7;  // The calendar's years have 16 bits.
  days = std::round(std::clamp(days, -farthest, farthest) * milliseconds_per_day) /
         milliseconds_per_day;
  const double whole = std::floor(days);
  const date::year_month_day day(date::sys_days(date::days(static_cast<int>(whole))));
  return fmt::format("{:04}-{:02}-{:02}{}", static_cast<int>(day.year()),
                     static_cast<unsigned>(day.month()), static_cast<unsigned>(day.day()),
                     days == whole ? "" : " " + format_time(days - whole));
}

std::optional<double> compact_date(double number) {
  if (number < 1e7 || number >= 1e8 || number != std::floor(number)) return std::nullopt;
  const auto digits = static_cast<unsigned>(number);
  const date::year_month_day day(date::year(static_cast<int>(digits / 10000)),
                                 date::month(digits / 100 % 100), date::day(digits % 100));
  return day.ok() ? Reading(date::sys_days(day).time_since_epoch().count()) : std::nullopt;
}

std::optional<Moment> parse_moment(std::string_view text, DateOrder order) {
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos) {
    const Reading day = !text.empty() && is_digit(text.back())
                            ? remembered(std::string(text), order, read_day)
                            : std::nullopt;
    return day ? std::optional(Moment{*day}) : std::nullopt;
  }
  const std::size_t hour = text.substr(0, colon).find_last_not_of("0123456789") + 1;
  const bool alone = hour == 0 && colon <= 2;
  const Reading day =
      alone ? 0 : remembered(std::string(text.substr(0, hour)) + ':', order, read_day);
  if (!day || colon + 3 > text.size()) return std::nullopt;
  std::string_view rest = text.substr(colon + 3);
  if (rest.size() > 1 && rest[0] == ':' && is_digit(rest[1])) {
    rest.remove_prefix(1);
  } else if (!rest.empty() && is_digit(rest[0])) {
    return std::nullopt;
  }
  const std::string digits(rest.substr(0, rest.find_first_not_of("0123456789.")));
  const Reading seconds = parse_plain_number("0" + digits);
  const std::optional<Clock> clock = remembered(
      std::string(text.substr(hour, colon + 3 - hour)).append(trim(rest.substr(digits.size()))),
      alone, read_clock);
  if (!clock || !seconds || *seconds >= 61) return std::nullopt;
  constexpr double seconds_per_day = 86400;
  const double minutes = clock->time - clock->offset.value_or(0);
  return Moment{(*day * seconds_per_day + (60 * minutes + *seconds)) / seconds_per_day,
                clock->offset ? Reading(60 * *clock->offset / seconds_per_day) : std::nullopt};
}

}  // namespace rankstream::io
