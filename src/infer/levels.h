#pragma once

#include <cstddef>
#include <vector>

#include "spec/dataset.h"
#include "spec/summary.h"

namespace rankstream::infer {

/// Which spellings of a word are levels of their own.
enum class Case {
  folded,    ///< None.
  inferred,  ///< Those that are common.
  kept,      ///< All that recur.
};

/// For a column of the data's table, or of its labels.
[[nodiscard]] Case case_of(const Dataset::Contents& data, const table::Table& table,
                           std::size_t column);

/// The levels that occur in the subset, in the order of their folded spellings. Spaces around a
/// text never count.
[[nodiscard]] std::vector<spec::Level> find_levels(const spec::Subset& subset, std::size_t column,
                                                   Case rule);

}  // namespace rankstream::infer
