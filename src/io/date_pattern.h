#pragma once

#include <optional>
#include <string>
#include <string_view>

/// The patterns of Java's SimpleDateFormat, such as ddMMyyyy, by which ARFF declares its dates.
namespace rankstream::io {

/// False if it places a day by its week, or has other letters that are not read.
[[nodiscard]] bool is_readable_pattern(std::string_view pattern);

/// The fields of `text` in the order that `parse_date` reads without doubt. Those that the pattern
/// lacks come from the start of 1970. Nothing if the text does not follow the pattern.
[[nodiscard]] std::optional<std::string> to_year_first(std::string_view text,
                                                       std::string_view pattern);

}  // namespace rankstream::io
