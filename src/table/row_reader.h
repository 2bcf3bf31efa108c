#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "table/table.h"

namespace rankstream::table {

/// One thread's way to the whole rows of a table, wherever its cells are.
class RowReader {
 public:
  explicit RowReader(const Table& table) : table_(table) {}

  /// Chooses the rows for `cells`. Neighbours in a file come in one read.
  void load(std::span<const std::uint32_t> rows);
  /// Of the i-th of them. A sparse row is spelled out in `scratch`.
  [[nodiscard]] ArrayView::Pointer cells(std::size_t i, std::vector<double>& scratch);

 private:
  const Table& table_;
  std::span<const std::uint32_t> rows_;
  io::Bytes buffer_;
  std::vector<SparseCells::Entry> entries_;
};

}  // namespace rankstream::table
