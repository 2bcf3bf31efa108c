#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "table/request.h"

namespace rankstream::table {

/// Where the table lies in a text file.
struct Layout {
  char separator = ',';
  std::size_t width = 0;
  std::size_t header_line = 0;  ///< From 1; 0 if there is no header.
  std::size_t first_line = 1;   ///< Of the data.
  std::vector<std::string> names = {};
  std::vector<std::size_t> skipped_lines = {};  ///< Titles, notes and units above the data.
  bool doubtful_header = false;                 ///< It could be a row as well.
  bool aligned = false;                         ///< Runs of tabs separate the cells.
  std::vector<bool> numeric = {};         ///< Whether a column's first rows are mostly values.
  std::vector<std::size_t> lengths = {};  ///< Of each column's vectors, or 0.
};

/// Works the layout out from the first rows, where the request leaves it open.
[[nodiscard]] Layout find_layout(std::string_view text, const Request& request,
                                 std::string_view source);

/// Another separator at which `line` splits into a row of this table, if there is one.
[[nodiscard]] std::optional<char> other_separator(std::string_view line, const Layout& layout,
                                                  const Dialect& dialect);

}  // namespace rankstream::table
