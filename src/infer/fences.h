#pragma once

#include <cstddef>
#include <vector>

#include "spec/summary.h"

/// Wild cells: a slip of the keyboard, or a code such as -9999. They lie so far from the rest of
/// their column that scaling it would flatten the rest.
namespace rankstream::infer {

/// A fence for each of `columns` that has such cells. `training` has the rows of all processes, and
/// `summaries` describe every column of its table.
[[nodiscard]] std::vector<table::Fence> find_fences(const spec::Subset& training,
                                                    const std::vector<std::size_t>& columns,
                                                    const std::vector<spec::Summary>& summaries,
                                                    bool spares_common, Communicator& processes);

}  // namespace rankstream::infer
