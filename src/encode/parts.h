#pragma once

#include "core/names.h"

namespace rankstream::encode {

/// What is taken from a cell. All but the first are for dates.
enum class Part { value, season, month, day_of_month, weekday, hour, day, day_and_hour };

/// A date is first rounded to a float, as an exported model gets it. That moves it by up to 84
/// seconds until the year 2059, so a time this near the next hour counts as that hour.
inline constexpr double hour_slack = 0.025;
inline constexpr double era_days = 146097;    ///< The calendar repeats after these 400 years.
inline constexpr double first_day = -719162;  ///< Of the year 1. Dates are clamped to these two.
inline constexpr double last_day = 2932896;   ///< Of the year 9999.

/// NaN stays NaN.
[[nodiscard]] double part_of(Part part, double cell);

}  // namespace rankstream::encode

namespace rankstream {
RANKSTREAM_NAMES(encode::Part, "value", "season", "month", "day_of_month", "weekday", "hour", "day",
                 "day_and_hour");
}  // namespace rankstream
