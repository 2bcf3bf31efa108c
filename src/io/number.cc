#include "io/number.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <cmath>
#include <string>

namespace rankstream::io {
namespace {

using namespace std::string_view_literals;

constexpr std::array currencies{"R$"sv,  "US$"sv, "$"sv,   "€"sv,   "£"sv,   "¥"sv,
                                "₹"sv,   "zł"sv,  "Kč"sv,  "kr"sv,  "USD"sv, "EUR"sv,
                                "GBP"sv, "CHF"sv, "JPY"sv, "INR"sv, "CAD"sv, "AUD"sv};
constexpr std::array group_marks{" "sv, "'"sv, "’"sv, "\u00A0"sv, "\u202F"sv, "\u2009"sv};

std::optional<double> parse_whole(std::string_view text, char decimal) {
  double value = 0;
  const char* end = std::to_address(text.end());
  const auto result = fast_float::from_chars_advanced(
      std::to_address(text.begin()), end, value,
      fast_float::parse_options(fast_float::chars_format::general, decimal));
  // Later versions of fast_float flag a value that they rounded to zero or to infinity.
  if (result.ec == std::errc::invalid_argument || result.ptr != end) return std::nullopt;
  return value;
}

struct Decorations {
  bool negative = false;
  bool percent = false;
};

Decorations undress(std::string_view& text) {
  Decorations found;
  const auto take_sign = [&] {
    found.negative = take_prefix(text, "-") || take_prefix(text, "−") || take_prefix(text, "–");
    return found.negative || take_prefix(text, "+");
  };
  const bool brackets = text.size() > 2 && text.front() == '(' && text.back() == ')';
  if (brackets) text = text.substr(1, text.size() - 2);
  bool has_sign = brackets || take_sign();
  if (std::ranges::any_of(currencies, [&](std::string_view sign) {
        return take_prefix(text, sign) || take_suffix(text, sign);
      })) {
    text = trim(text);
    has_sign = has_sign || take_sign();
  } else if (take_suffix(text, "%")) {
    found.percent = true;
    text = trim(text);
    take_suffix(text, "\u202F");
  }
  if (brackets || (!has_sign && take_suffix(text, "-"))) found.negative = true;
  return found;
}

// The digits without their thousands marks, or nothing if a mark is out of place. Groups have three
// digits, or two before the last as in India.
std::optional<std::string> ungroup(std::string_view text, char decimal) {
  const char thousands = other_mark(decimal);
  std::string digits;
  for (std::size_t group = 0;; ++group) {
    const auto length =
        static_cast<std::size_t>(std::ranges::find_if_not(text, is_digit) - text.begin());
    digits += text.substr(0, length);
    text.remove_prefix(length);
    const bool more =
        take_prefix(text, {&thousands, 1}) ||
        std::ranges::any_of(group_marks, [&](auto mark) { return take_prefix(text, mark); });
    if (!more) return group == 0 || length == 3 ? std::optional(digits += text) : std::nullopt;
    if (length > 3 || length < (group == 0 ? 1 : 2) || digits.front() == '0') return std::nullopt;
  }
}

}  // namespace

std::optional<double> parse_plain_number(std::string_view text) {
  if (take_prefix(text, "+") && text.starts_with('-')) return std::nullopt;
  return parse_whole(text, '.');
}

std::optional<double> parse_number(std::string_view text, char decimal) {
  if (const auto value = parse_whole(text, decimal)) {
    return std::isnan(*value) ? std::nullopt : value;
  }
  constexpr std::size_t longest = 400;
  if (text.size() > longest || std::ranges::none_of(text, is_digit)) return std::nullopt;
  if (text.size() > 3 && text.starts_with("=\"") && text.ends_with('"')) {  // Keeps leading zeros.
    text = text.substr(2, text.size() - 3);
  }
  const Decorations decorations = undress(text);
  if (text.empty() || (!is_digit(text.front()) && text.front() != decimal)) return std::nullopt;
  std::optional<std::string> digits = ungroup(text, decimal);
  if (!digits) return std::nullopt;
  // Moving the point, unlike dividing by 100, gives 12.3% exactly the value of 0.123.
  if (decorations.percent) *digits += "e-2";
  const std::optional<double> value = parse_whole(*digits, decimal);
  if (!value) return std::nullopt;
  return decorations.negative ? -*value : *value;
}

std::optional<Quantity> split_quantity(std::string_view text) {
  constexpr std::array bounds{"<="sv, ">="sv, "<"sv, ">"sv, "≤"sv, "≥"sv};
  constexpr std::size_t longest_unit = 16;
  bool bound = std::ranges::any_of(bounds, [&](auto sign) { return take_prefix(text, sign); });
  text = trim(text);
  const std::size_t first = text.find_first_of("0123456789");
  if (first > (bound ? 4 : 3)) return std::nullopt;  // Only a sign or a currency may come before.
  const std::size_t end =
      text.find_last_of("0123456789", text.find_first_not_of("0123456789.,' ", first)) + 1;
  std::string_view unit = text.substr(end);
  bound = take_prefix(unit, "+") || bound;
  unit = trim(unit);
  if (unit == "%") return bound ? std::optional(Quantity{text, {}, true}) : std::nullopt;
  const bool named =
      !unit.empty() && (unit[0] == '/' || static_cast<unsigned char>(unit[0]) >= 'A');
  // A digit may be a power, as in m2, but more of them make a code such as 12AB34.
  const auto digits = std::ranges::count_if(unit, is_digit);
  if (unit.empty() ? !bound : !named || digits > 1 || unit.size() > longest_unit)
    return std::nullopt;
  return Quantity{text.substr(0, end), unit, bound};
}

}  // namespace rankstream::io
