#pragma once

#include <string>
#include <string_view>

namespace rankstream::io {

/// `text` as one cell of a comma-separated file. Text that a spreadsheet would run as a formula
/// gets an apostrophe in front; what computes nothing, as -1, +/-, -ve and +1 km, is left alone.
[[nodiscard]] std::string csv_cell(std::string_view text);

}  // namespace rankstream::io
