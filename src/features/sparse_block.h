#pragma once

#include <memory>
#include <vector>

#include "features/table_source.h"

namespace rankstream::features {

/// Whether a sparse table is so wide and empty that work should follow its entries, not its cells.
[[nodiscard]] bool is_mostly_empty(const Table& table);

/// The same for any table of numbers but images. A dense one is judged by a sample of the rows.
[[nodiscard]] bool is_mostly_zero(const Subset& training, Communicator& processes);

/// A scaled row is its entries times their factors, plus the scaled row of zeros. If that has few
/// entries, every row lists them itself.
struct SparseLayout {
  const InputEncoding& encoding;
  std::vector<std::size_t> features;        ///< For each column, or `absent`.
  std::vector<kernels::Entry> listed = {};  ///< Those few entries, in the order of their features.
  FloatMatrix zeros = {};                   ///< Or else that row.
  float zeros_length = 0;                   ///< Squared.
};

/// Null if the two parts of a row would cancel, as for a column of timestamps.
[[nodiscard]] std::shared_ptr<const SparseLayout> sparse_layout(
    const Table& table, const std::vector<std::size_t>& columns, const InputEncoding& encoding);

[[nodiscard]] std::unique_ptr<RowBlock> open_sparse(const TableSource& source,
                                                    const SparseLayout& layout,
                                                    std::size_t capacity);

}  // namespace rankstream::features
