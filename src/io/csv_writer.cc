#include "io/csv_writer.h"

#include <cmath>

#include "core/text.h"
#include "io/number.h"

namespace rankstream::io {

std::string csv_cell(std::string_view text) {
  const auto number = parse_plain_number(text);
  if (number && std::isfinite(*number)) return std::string(text);
  const bool formula = trim(text).find_first_of("=+-@") == 0 || text.find_first_of("\t\r") == 0;
  // Spreadsheets in other locales split at semicolons and tabs, which would start a new cell.
  const bool quoted = text.find_first_of(",;\t\"\r\n") != std::string_view::npos;
  std::string cell = quoted ? "\"" : "";
  if (formula) cell += '\'';
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return quoted ? cell + '"' : cell;
}

}  // namespace rankstream::io
