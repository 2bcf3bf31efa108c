#pragma once

#include <string>
#include <vector>

#include "rankstream/tensor.h"
#include "table/table.h"

namespace rankstream::table {

struct NumericTable {
  Matrix numbers = {};
  std::vector<std::string> names = {};  ///< Empty if the table has no header.
};

/// Refuses text and dates, and missing cells unless `gaps`. An index from pandas is left out.
[[nodiscard]] NumericTable numbers_of(const Table& table, bool gaps);

}  // namespace rankstream::table
