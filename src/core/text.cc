#include "core/text.h"

#include <algorithm>

namespace rankstream {

bool same_word(std::string_view text, std::string_view lower) {
  return std::ranges::equal(
      text, lower, [](char a, char b) { return (a >= 'A' && a <= 'Z' ? a - 'A' + 'a' : a) == b; });
}

std::string printable(std::string_view text, std::size_t longest) {
  std::string result;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool starts_character = (byte & 0xC0U) != 0x80U;
    if (result.size() >= longest + (starts_character ? 0 : 4)) return result + "...";
    result += byte < 0x20 || byte == 0x7F ? fmt::format("\\x{:02x}", byte) : std::string(1, c);
  }
  return result;
}

std::string in_quotes(std::string_view text) { return fmt::format("'{}'", printable(text)); }

std::string counted(std::size_t count, std::string_view noun) {
  if (count == 1) return fmt::format("1 {}", noun);
  return fmt::format("{} {}{}", count, noun, noun.ends_with('s') ? "es" : "s");
}

std::string some_of(const std::vector<std::string>& items) {
  constexpr std::ptrdiff_t most = 8;
  const std::ptrdiff_t shown = std::min(std::ssize(items), most);
  std::string list = fmt::format("{}", fmt::join(items.begin(), items.begin() + shown, ", "));
  if (shown < std::ssize(items)) list += fmt::format(" and {} more", std::ssize(items) - shown);
  return list;
}

}  // namespace rankstream
