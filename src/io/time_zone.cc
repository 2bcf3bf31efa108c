#include "io/time_zone.h"

// As the library was built.
#define ONLY_C_LOCALE 1
#define USE_OS_TZDB 1
#include <date/tz.h>

#include <algorithm>
#include <sstream>
#include <stdexcept>

namespace rankstream::io {
namespace {

// tzdata lists changes of the clock up to 2037, and the library ignores its rule for later years.
// Such a moment moves back by whole weeks to the same date in a listed year.
date::sys_seconds in_listed_year(date::sys_seconds moment) {
  const date::year year = date::year_month_day(date::floor<date::days>(moment)).year();
  for (date::year listed(2037); year > listed; --listed) {
    const date::days shift = date::sys_days(year / 3 / 1) - date::sys_days(listed / 3 / 1);
    if (shift.count() % 7 == 0) return moment - shift;
  }
  return moment;
}

}  // namespace

std::optional<TimeZone> TimeZone::find(std::string_view name) {
  TimeZone zone;
  if (name == "UTC" || name == "Etc/UTC") return zone;
  if (name.starts_with('+') || name.starts_with('-')) {
    std::istringstream stream{std::string(name.substr(1))};
    std::chrono::minutes offset{};
    date::from_stream(stream, name.size() == 5 ? "%H%M" : "%H:%M", offset);
    zone.offset_ = (name[0] == '-' ? -60 : 60) * offset.count();
    return stream.fail() ? std::nullopt : std::optional(zone);
  }
  try {
    zone.rules_ = date::locate_zone(name);
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
  return zone;
}

std::int64_t TimeZone::offset_at(std::int64_t seconds) const {
  if (rules_ == nullptr || (seconds >= begin_ && seconds < end_)) return offset_;
  constexpr std::int64_t farthest = 800'000'000'000;  // The calendar's years have 16 bits.
  const date::sys_seconds moment(std::chrono::seconds(std::clamp(seconds, -farthest, farthest)));
  const date::sys_seconds listed = in_listed_year(moment);
  const date::sys_info span = rules_->get_info(listed);
  constexpr date::sys_seconds unlisted = date::sys_days(date::year(2038) / 1 / 1);
  begin_ = span.begin.time_since_epoch().count();
  end_ = std::min(span.end, unlisted).time_since_epoch().count();
  return offset_ = span.offset.count();
}

}  // namespace rankstream::io
