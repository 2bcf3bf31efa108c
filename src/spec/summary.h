#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/communicator.h"
#include "table/row_reader.h"

namespace rankstream::spec {

/// Cells must be smaller than this, so that they fit in a float as they are.
inline constexpr double largest_input = 1e38;

/// Some rows of a table, with the weights of all its rows (or none, for equal weights).
struct Subset {
  const table::Table& table;
  const RowList& rows;
  std::span<const double> weights = {};
  std::span<const table::Fence> fences = {};  ///< Not for a table that is mostly empty.

  [[nodiscard]] double weight(std::size_t row) const { return weights.empty() ? 1 : weights[row]; }
};

/// Weighted statistics of the cells of a column that are not missing.
struct Summary {
  double mean = 0;
  double deviation = 0;
  double lowest = 0;
  double highest = 0;
  bool indicator = true;  ///< Every cell is 0 or 1.
  bool empty = true;
  bool gaps = false;
  double missing = 0;  ///< The share of the rows' weight that has a gap.

  /// Whether the cells differ, but only as the results of floating-point arithmetic do.
  [[nodiscard]] bool is_only_rounding() const;
};

/// A summary of every column, from one pass over the rows of all processes.
[[nodiscard]] std::vector<Summary> summarize(const Subset& subset, ThreadPool& pool,
                                             Communicator& processes);

/// Refuses a column with a cell whose size is `limit` or more, and names that cell.
void require_within(const Subset& subset, std::size_t column, const Summary& summary, double limit);

}  // namespace rankstream::spec
