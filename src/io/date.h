#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "rankstream/dialect.h"

namespace rankstream::io {

struct Moment {
  double days;  ///< Since 1970-01-01: in UTC if it has a zone, and else by its own clock.
  std::optional<double> offset = {};  ///< How far its zone is ahead of UTC, in days.
};

/// Takes 2024-01-31, 31.01.2024, 1/31/24, 31 Jan 2024 and
/// Jan 31, 2024, each with an optional time and zone; 2024-01 and Jan 2024; or a time alone.
/// `order` applies when a date starts with two small numbers.
[[nodiscard]] std::optional<Moment> parse_moment(std::string_view text, DateOrder order);

[[nodiscard]] inline std::optional<double> parse_date(std::string_view text, DateOrder order) {
  const std::optional<Moment> moment = parse_moment(text, order);
  return moment ? std::optional(moment->days) : std::nullopt;
}

/// The days of a number such as 20210131, if it is a date from the year 1000 on.
[[nodiscard]] std::optional<double> compact_date(double number);

/// Such days as 2024-01-31, with the time to the millisecond unless it is midnight.
[[nodiscard]] std::string format_date(double days);
/// A part of a day as 14:30:00.
[[nodiscard]] std::string format_time(double days);

constexpr DateOrder other_order(DateOrder order) {
  return order == DateOrder::day_first ? DateOrder::month_first : DateOrder::day_first;
}

}  // namespace rankstream::io
