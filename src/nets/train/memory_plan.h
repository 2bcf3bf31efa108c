#pragma once

#include <cstddef>
#include <optional>

#include "nets/train/state.h"

namespace rankstream::training {

/// Counts what a run will hold, and returns the room that is left for its rows. If that would not
/// do for a start at `rank` (0 is dense), it refuses with the size that is needed.
[[nodiscard]] stream::MemoryBudget plan_memory(const TrainContext& context, const Dataset& data,
                                               const std::optional<Dataset>& test,
                                               std::size_t outputs, std::size_t rank);

}  // namespace rankstream::training
