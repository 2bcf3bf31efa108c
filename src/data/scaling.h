#pragma once

#include <vector>

#include "data/summary.h"

namespace rankstream::data {

/// Cells must be smaller than this, so that they fit in a float as they are.
inline constexpr double largest_input = 1e38;

/// `shared` for many columns that seem to be in one unit, and else `standard`.
[[nodiscard]] Scale choose_scale(const std::vector<Summary>& columns, bool images);

/// Sets `offset` and `factor` so that (x - offset) * factor is the scaled value.
void fit_scale(const std::vector<Summary>& columns, Scale scale, std::vector<double>& offset,
               std::vector<double>& factor);

}  // namespace rankstream::data
