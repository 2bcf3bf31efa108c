#pragma once

#include <cstddef>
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
};

/// Works the layout out from the first rows, where the request leaves it open.
[[nodiscard]] Layout find_layout(std::string_view text, const Request& request,
                                 std::string_view source);

}  // namespace rankstream::table
