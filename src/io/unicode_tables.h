#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

/// What io::fold, io::tidy and io::split_words rest on, for code that must do the same elsewhere.
namespace rankstream::io {

using CodePoints = std::vector<std::uint32_t>;

/// No character from here on has a case, a decomposition or a combining class.
inline constexpr std::uint32_t plain_points = 0x30000;

/// A text's characters, decomposed, in their canonical order, and perhaps with their case folded.
[[nodiscard]] CodePoints decomposed(std::string_view text, bool fold_case);
[[nodiscard]] CodePoints decomposed(std::uint32_t point, bool fold_case);
[[nodiscard]] std::uint32_t combining_class(std::uint32_t point);

/// Two characters and the one that they compose to, ascending. Hangul follows a rule instead.
[[nodiscard]] std::vector<std::array<std::uint32_t, 3>> compositions();
[[nodiscard]] constexpr bool is_hangul_syllable(std::uint32_t point) {
  return point >= 0xAC00 && point <= 0xD7A3;
}

enum class WordRole { parts, letter, word };
/// A wide character, as in Chinese, is a word by itself.
[[nodiscard]] WordRole word_role(std::uint32_t point);

}  // namespace rankstream::io
