#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "io/csv_records.h"
#include "rankstream/dialect.h"

namespace rankstream::table {

/// The first records of a file, split at one separator.
struct Sample {
  char separator = ',';
  std::vector<io::Record> records = {};
  std::size_t width = 0;  ///< The number of cells that most records have.
};

/// Splits the start of `text` at the dialect's separator, at the one that a "sep=" line gives, or
/// else at the one that yields the most regular table.
[[nodiscard]] Sample sample_records(std::string_view text, const Dialect& dialect,
                                    std::string_view source);

}  // namespace rankstream::table
