#pragma once

#include <optional>
#include <string_view>

namespace rankstream::formats {

/// A number as a program prints it: a sign, digits with a point, an exponent; also inf and nan.
[[nodiscard]] std::optional<double> parse_plain_number(std::string_view text);

/// A number as a person or a spreadsheet writes it, with `decimal` ('.' or ',') as its mark:
/// also thousands marks in their proper places, a currency sign, a percent sign, and a minus that
/// is typographic, trailing or a pair of brackets. Infinity is a number; NaN is not.
[[nodiscard]] std::optional<double> parse_number(std::string_view text, char decimal);

constexpr char other_mark(char decimal) { return decimal == '.' ? ',' : '.'; }

}  // namespace rankstream::formats
