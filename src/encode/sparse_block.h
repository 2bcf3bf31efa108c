#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <vector>

#include "encode/plain_source.h"

namespace rankstream::encode {

/// A scaled row is its entries times their factors, plus the scaled row of zeros. If that has few
/// entries, every row lists them itself.
struct SparseLayout {
  static constexpr std::uint32_t unused = std::numeric_limits<std::uint32_t>::max();

  const PlainLayout& encoding;
  /// For each column, its feature and its factor. That is NaN if the feature is unused or listed.
  std::vector<kernels::Entry> columns;
  std::vector<kernels::Entry> listed = {};  ///< Those few entries, in the order of their features.
  FloatMatrix zeros = {};                   ///< Or else that row.
  float zeros_length = 0;                   ///< Squared.
};

/// Null if the two parts of a row would cancel, as for a column of timestamps.
[[nodiscard]] std::shared_ptr<const SparseLayout> sparse_layout(const TableCoder& coder,
                                                                const PlainLayout& encoding);

[[nodiscard]] std::unique_ptr<RowBlock> open_sparse(const PlainSource& source,
                                                    const SparseLayout& layout,
                                                    std::size_t capacity);

}  // namespace rankstream::encode
