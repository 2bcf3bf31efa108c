#pragma once

#include <vector>

#include "features/summary.h"

namespace rankstream::features {

/// Cells must be smaller than this, so that they fit in a float as they are.
inline constexpr double largest_input = 1e38;

/// A numeric column that varies and is no indicator.
struct Measure {
  std::size_t column = 0;
  Summary summary = {};
};

/// `shared` for many columns that seem to be in one unit, and else `standard`. `training` has the
/// rows of all processes.
[[nodiscard]] Scale choose_scale(const Subset& training, const std::vector<Measure>& measures,
                                 Communicator& processes);

/// The mean, as a float if that is near enough. Bytes and floats are then scaled without doubles.
[[nodiscard]] double handy_mean(const Summary& column);

/// Sets `offset` and `factor` so that (x - offset) * factor is the scaled value.
void fit_scale(const std::vector<Summary>& columns, Scale scale, std::vector<double>& offset,
               std::vector<double>& factor);

}  // namespace rankstream::features
