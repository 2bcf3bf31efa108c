#pragma once

#include <string>
#include <vector>

#include "formats/table.h"
#include "rankstream/tensor.h"

namespace rankstream::formats {

struct NumericTable {
  Matrix numbers = {};
  std::vector<std::string> names = {};  ///< Empty if the table has no header.
};

/// Refuses text and dates, and missing cells unless `gaps`. An index from pandas is left out.
[[nodiscard]] NumericTable numbers_of(const Table& table, bool gaps);

}  // namespace rankstream::formats
