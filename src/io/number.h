#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

#include "core/text.h"

namespace rankstream::io {

/// A number as a program prints it: a sign, digits with a point, an exponent; also inf and nan.
[[nodiscard]] std::optional<double> parse_plain_number(std::string_view text);

/// A number as a person or a spreadsheet writes it, with `decimal` ('.' or ',') as its mark:
/// also thousands marks in their proper places, a currency sign, a percent sign, and a minus that
/// is typographic, trailing or a pair of brackets. Infinity is a number; NaN is not.
[[nodiscard]] std::optional<double> parse_number(std::string_view text, char decimal);

/// A cell such as "8200 km", "<0.6" or "10+ years", taken apart.
struct Quantity {
  std::string_view number;
  std::string_view unit = {};
  bool bound = false;
};

/// Unset unless digits are followed by a unit or have a bound. `number` is not yet parsed.
[[nodiscard]] std::optional<Quantity> split_quantity(std::string_view text);

/// The quick way for most cells of large files: a minus, then up to 15 digits, around `decimal`
/// unless that is 0. The digits and the power of ten are both exact, so their quotient is correctly
/// rounded. Anything else gives NaN. `places` gets the number of decimals, if it has a mark.
inline double parse_short_number(std::string_view text, char decimal, std::size_t& places) {
  static constexpr std::array<double, 15> powers{1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6, 1e7,
                                                 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14};
  constexpr double other = std::numeric_limits<double>::quiet_NaN();
  if (text.empty() || text.size() > powers.size()) return other;
  const std::size_t first = text[0] == '-' ? 1 : 0;
  const double sign = 1 - 2 * static_cast<int>(first);
  std::size_t i = first;
  std::int64_t digits = 0;
  for (; i < text.size() && is_digit(text[i]); ++i) digits = digits * 10 + (text[i] - '0');
  if (i == first) return other;
  if (i == text.size()) return sign * static_cast<double>(digits);
  if (decimal == 0 || text[i] != decimal) return other;
  places = text.size() - ++i;
  for (; i < text.size() && is_digit(text[i]); ++i) digits = digits * 10 + (text[i] - '0');
  return i == text.size() ? sign * static_cast<double>(digits) / powers[places] : other;
}

constexpr char other_mark(char decimal) { return decimal == '.' ? ',' : '.'; }

}  // namespace rankstream::io
