#pragma once

#include <memory>
#include <vector>

#include "features/table_source.h"

namespace rankstream::features {

/// Whether a table is so wide and empty that work should follow its entries, not its cells.
[[nodiscard]] bool is_mostly_empty(const Table& table);

/// A scaled row of a sparse table is its entries times their factors, plus the scaled row of zeros.
struct SparseLayout {
  const table::SparseCells& cells;
  const InputEncoding& encoding;
  std::vector<std::size_t> features;  ///< For each column, or `absent`.
  FloatMatrix zeros;                  ///< That row.
  float zeros_length = 0;             ///< Squared.
};

/// Null if the two parts of a row would cancel, as for a column of timestamps.
[[nodiscard]] std::shared_ptr<const SparseLayout> sparse_layout(
    const Table& table, const std::vector<std::size_t>& columns, const InputEncoding& encoding);

[[nodiscard]] std::unique_ptr<RowBlock> open_sparse(const TableSource& source,
                                                    const SparseLayout& layout,
                                                    std::size_t capacity);

}  // namespace rankstream::features
