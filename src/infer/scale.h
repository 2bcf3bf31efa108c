#pragma once

#include <cstddef>
#include <vector>

#include "rankstream/dataset.h"
#include "spec/summary.h"

namespace rankstream::infer {

/// `shared` if the `columns` are many and seem to be in one unit, and else `standard`. `training`
/// has the rows of all processes.
[[nodiscard]] Scale choose_scale(const spec::Subset& training,
                                 const std::vector<std::size_t>& columns,
                                 const std::vector<spec::Summary>& summaries,
                                 Communicator& processes);

/// Whether a table of numbers, and not of images, is so wide and empty that work should follow its
/// entries. A dense one is judged by a sample of the rows.
[[nodiscard]] bool is_mostly_zero(const spec::Subset& training, Communicator& processes);

}  // namespace rankstream::infer
