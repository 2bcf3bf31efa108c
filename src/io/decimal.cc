#include "io/decimal.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "io/number.h"

namespace rankstream::io {
namespace {

struct Magnitude {
  explicit Magnitude(std::string_view bytes)
      : used(std::min(bytes.size() / 4, words.size())),
        negative(static_cast<signed char>(bytes.back()) < 0) {
    std::memcpy(words.data(), bytes.data(), 4 * used);
    bool carry = true;
    for (std::size_t k = 0; k < used && negative; ++k) {
      words[k] = ~words[k] + (carry ? 1 : 0);
      carry = carry && words[k] == 0;
    }
    shrink();
  }

  void shrink() {
    while (used > 0 && words[used - 1] == 0) --used;
  }

  // Divides by 10^9, and returns the remainder.
  std::uint32_t take_nine_digits() {
    constexpr std::uint64_t billion = 1'000'000'000;
    std::uint64_t rest = 0;
    for (std::size_t k = used; k-- > 0; rest %= billion) {
      rest = rest << 32U | words[k];
      words[k] = static_cast<std::uint32_t>(rest / billion);
    }
    shrink();
    return static_cast<std::uint32_t>(rest);
  }

  std::array<std::uint32_t, 8> words{};
  std::size_t used;
  bool negative;
};

}  // namespace

std::string decimal_text(std::string_view bytes, int scale) {
  constexpr int most_digits = 77;
  Magnitude number(bytes);
  std::array<char, most_digits + 4> digits{};
  digits.fill('0');
  char* first = digits.end();
  for (char* end = first; number.used > 0; end -= 9) {
    const fmt::format_int nine(number.take_nine_digits());
    first = std::copy_backward(nine.data(), nine.data() + nine.size(), end);
  }
  const bool plain = scale >= 0 && scale <= most_digits;
  first = std::min(first, digits.end() - 1 - (plain ? scale : 0));
  std::string text(number.negative ? "-" : "");
  text.append(first, digits.end());
  if (!plain) return fmt::format("{}E{:+}", text, -std::int64_t{scale});
  if (scale > 0) text.insert(text.end() - scale, '.');
  return text;
}

double decimal_value(std::string_view bytes, int scale) {
  // Where the digits and the power of ten are both exact, their quotient is correctly rounded.
  const Magnitude number(bytes);
  const double digits = number.words[1] * 0x1p32 + number.words[0];
  if (number.used > 2 || digits >= 0x1p53 || scale < 0 || scale > 22)
    return parse_plain_number(decimal_text(bytes, scale)).value();
  double power = 1;
  for (int k = 0; k < scale; ++k) power *= 10;
  return (number.negative ? -digits : digits) / power;
}

}  // namespace rankstream::io
