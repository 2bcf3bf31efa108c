#include "io/unicode_tables.h"

#include <utf8proc.h>

#include <algorithm>

#include "io/unicode.h"

namespace rankstream::io {
namespace {

utf8proc_option_t decomposing(bool fold_case) {
  return static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_DECOMPOSE |
                                        (fold_case ? UTF8PROC_CASEFOLD : 0));
}

// Returns 0 unless they compose to one character.
std::uint32_t composed(std::span<const std::uint32_t> points) {
  std::vector<utf8proc_int32_t> buffer(points.begin(), points.end());
  const auto options = static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE);
  return utf8proc_normalize_utf32(buffer.data(), std::ssize(buffer), options) == 1
             ? static_cast<std::uint32_t>(buffer[0])
             : 0;
}

}  // namespace

CodePoints decomposed(std::string_view text, bool fold_case) {
  std::vector<utf8proc_int32_t> points(4 * text.size() + 1);
  const auto count =
      utf8proc_decompose(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text),
                         points.data(), std::ssize(points), decomposing(fold_case));
  return {points.begin(), points.begin() + std::max<utf8proc_ssize_t>(count, 0)};
}

CodePoints decomposed(std::uint32_t point, bool fold_case) {
  std::array<utf8proc_int32_t, 16> points{};
  const auto count = utf8proc_decompose_char(static_cast<utf8proc_int32_t>(point), points.data(),
                                             points.size(), decomposing(fold_case), nullptr);
  return {points.begin(), points.begin() + std::max<utf8proc_ssize_t>(count, 0)};
}

std::uint32_t combining_class(std::uint32_t point) {
  return static_cast<std::uint32_t>(
      utf8proc_get_property(static_cast<utf8proc_int32_t>(point))->combining_class);
}

std::vector<std::array<std::uint32_t, 3>> compositions() {
  std::vector<std::array<std::uint32_t, 3>> all;
  for (std::uint32_t point = 0x80; point < plain_points; ++point) {
    const CodePoints parts = decomposed(point, false);
    if (parts.size() < 2 || is_hangul_syllable(point) || composed(parts) != point) continue;
    if (const std::uint32_t first = composed(std::span(parts).first(parts.size() - 1)))
      all.push_back({first, parts.back(), point});
  }
  std::ranges::sort(all);
  return all;
}

WordRole word_role(std::uint32_t point) {
  const auto own = static_cast<utf8proc_int32_t>(point);
  const utf8proc_category_t category = utf8proc_category(own);
  const bool letter = category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO;
  if (utf8proc_charwidth(own) == 2 && (letter || category == UTF8PROC_CATEGORY_SO))
    return WordRole::word;
  return letter ? WordRole::letter : WordRole::parts;
}

}  // namespace rankstream::io
