#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "io/csv_records.h"
#include "rankstream/dialect.h"

namespace rankstream::table {

/// The first records of a file, split at one separator.
struct Sample {
  char separator = ',';
  std::size_t skipped = 0;  ///< The lines above it.
  std::vector<io::Record> records = {};
  std::size_t width = 0;  ///< The number of cells that most records have.
  bool aligned = false;   ///< Runs of tabs separate the cells, and the empty ones were dropped.
};

/// On a tie the earlier one wins: commas and spaces also occur inside cells.
inline constexpr std::array usual_separators{'\t', ';', '|', ',', ' '};

/// "commas", "tabs" and so on.
[[nodiscard]] std::string separator_name(char separator);

[[noreturn]] void refuse_two_separators(std::string_view source, std::size_t earlier_line,
                                        char earlier, std::size_t line, char separator);

/// Splits the start of `text` at the dialect's separator, at the one that a "sep=" line gives, or
/// else at the one that yields the most regular table.
[[nodiscard]] Sample sample_records(std::string_view text, const Dialect& dialect,
                                    std::string_view source);

}  // namespace rankstream::table
