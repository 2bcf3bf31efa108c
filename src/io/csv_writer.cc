#include "io/csv_writer.h"

#include <algorithm>
#include <charconv>

#include "core/text.h"

namespace rankstream::io {
namespace {

constexpr bool is_ascii_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

// Whether `text` could call a function, or reach another sheet or program.
bool calls_or_links(std::string_view text) {
  const std::size_t bracket = text.rfind('(');
  return text.find_first_of("|!") != std::string_view::npos ||
         (bracket != std::string_view::npos &&
          std::ranges::any_of(text.substr(0, bracket), is_ascii_letter));
}

// After a sign, a spreadsheet computes only if it finds a call, a cell or an operator. A quantity
// or a word has none of those.
bool is_formula(std::string_view text) {
  if (text.find_first_of("=+-@") != 0) return false;
  if (text.find_first_not_of("=+-@/<>? ") == std::string_view::npos) return false;
  if (text[0] == '=' || text[0] == '@' || calls_or_links(text)) return true;
  const auto is_ascii = [](unsigned char c) { return c < 0x80; };
  while (!text.empty() &&
         (std::string_view("+-/$. ").find(text[0]) != std::string_view::npos || !is_ascii(text[0])))
    text.remove_prefix(1);
  if (text.empty() || !is_digit(text[0])) {
    return !std::ranges::all_of(
        text, [&](char c) { return is_ascii_letter(c) || c == ' ' || c == '_' || !is_ascii(c); });
  }
  double number = 0;
  const char* rest = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  text.remove_prefix(static_cast<std::size_t>(rest - text.data()));
  text.remove_prefix(std::min(text.find_first_not_of("0123456789,.% "), text.size()));
  return text.size() > 1 && text.find_first_of("+-*/^&<>=") == 0;
}

}  // namespace

std::string csv_cell(std::string_view text) {
  const bool formula = is_formula(trim(text)) || text.find_first_of("\t\r") == 0;
  // Spreadsheets in other locales split at semicolons and tabs, which would start a new cell.
  const bool quoted = text.find_first_of(",;\t\"\r\n") != std::string_view::npos;
  std::string cell = quoted ? "\"" : "";
  if (formula) cell += '\'';
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return quoted ? cell + '"' : cell;
}

}  // namespace rankstream::io
