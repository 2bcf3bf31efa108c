#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "spec/summary.h"

namespace rankstream::infer {

/// Finds rows that agree in `columns`, if they do so far more often than the columns' values
/// explain. Returns for each of the subset's rows the position of the first like it, or else
/// nothing.
[[nodiscard]] RowList find_copies(const spec::Subset& subset,
                                  const std::vector<std::size_t>& columns, ThreadPool& pool);

/// The same for rows that differ only by a little noise. `summaries` are of the table's columns.
[[nodiscard]] RowList find_near_copies(const spec::Subset& subset,
                                       const std::vector<std::size_t>& columns,
                                       const std::vector<spec::Summary>& summaries);

}  // namespace rankstream::infer
