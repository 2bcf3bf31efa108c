#pragma once

#include <vector>

#include "fit/fit_data.h"

namespace rankstream::fitting {

/// What was done with each of the table's columns, or with the first few hundred.
[[nodiscard]] std::vector<ColumnUse> describe_columns(const FitData& data);

}  // namespace rankstream::fitting
