#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace rankstream::pages {

/// `text` as valid UTF-8 that stays text in an element or in a quoted attribute.
[[nodiscard]] std::string escaped(std::string_view text);

/// To about four digits, without an exponent unless it is very large or small.
[[nodiscard]] std::string number_text(double value);
/// To four digits, and never below `bound`.
[[nodiscard]] std::string rounded_up(double bound);
[[nodiscard]] std::string percent_text(double share);

/// Plain texts, of which the first row is the head.
struct Grid {
  std::string title;
  std::string caption;
  std::vector<std::vector<std::string>> rows = {};
  std::size_t first_number = 1;  ///< The columns from here on align right.
};

/// Empty if it has only a head.
[[nodiscard]] std::string section(const Grid& grid);

}  // namespace rankstream::pages
