#pragma once

#include <charconv>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/message.h"

namespace rankstream {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Without the spaces, tabs, no-break spaces and NULs around it.
[[nodiscard]] inline std::string_view trim(std::string_view text) {
  constexpr std::string_view no_break_space = "\xC2\xA0";
  const auto plain = [](char c) { return c > ' ' && c <= '~'; };
  const auto blank = [](char c) { return c == ' ' || c == '\t' || c == '\n' || c == '\0'; };
  while (!text.empty() && !(plain(text.front()) && plain(text.back()))) {
    if (blank(text.front())) {
      text.remove_prefix(1);
    } else if (blank(text.back())) {
      text.remove_suffix(1);
    } else if (text.starts_with(no_break_space)) {
      text.remove_prefix(2);
    } else if (text.ends_with(no_break_space)) {
      text.remove_suffix(2);
    } else {
      break;
    }
  }
  return text;
}

/// Whether `text` is `lower` apart from the case of ASCII letters.
[[nodiscard]] bool same_word(std::string_view text, std::string_view lower);

/// A user's text made safe for a terminal: control characters are escaped, and it is cut if long.
[[nodiscard]] std::string printable(std::string_view text, std::size_t longest = 48);

/// `printable`, in quotes.
[[nodiscard]] std::string in_quotes(std::string_view text);

/// "1 row", "2 rows".
[[nodiscard]] std::string counted(std::size_t count, std::string_view noun);

/// The first few items, with commas, and how many more there are.
[[nodiscard]] std::string some_of(const std::vector<std::string>& items);

/// Removes `prefix` from the front of `text`, if it is there.
inline bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

inline bool take_suffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(suffix.size());
  return true;
}

/// Removes the first of some fields as source code lists them, "a.b, c", and returns its name: "b".
inline std::string take_field_name(std::string_view& list) {
  const std::string_view field = list.substr(0, list.find(','));
  list.remove_prefix(std::min(field.size() + 1, list.size()));
  return std::string(field.substr(field.find_last_of(". ") + 1));
}

/// Removes and returns everything up to the next line feed.
inline std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

/// The next line, trimmed and without anything from a # on.
inline std::string_view take_uncommented(std::string_view& text) {
  const std::string_view line = take_line(text);
  return trim(line.substr(0, line.find('#')));
}

/// The digits that `text` begins with, if they fit.
inline std::optional<std::size_t> take_count(std::string_view& text) {
  std::size_t count = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (failure != std::errc()) return std::nullopt;
  text.remove_prefix(static_cast<std::size_t>(end - text.data()));
  return count;
}

}  // namespace rankstream
