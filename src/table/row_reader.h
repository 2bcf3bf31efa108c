#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "table/table.h"

namespace rankstream::table {

/// Cells of a column that lie outside these bounds count as missing.
struct Fence {
  std::size_t column = 0;
  double low = 0;
  double high = 0;

  [[nodiscard]] bool excludes(double cell) const { return cell < low || cell > high; }
};

/// One thread's way to the whole rows of a table, wherever its cells are.
class RowReader {
 public:
  explicit RowReader(const Table& table, std::span<const Fence> fences = {})
      : table_(table), fences_(fences) {}

  /// Chooses the rows for `cells`. Neighbours in a file come in one read.
  void load(std::span<const std::uint32_t> rows);
  /// Of the i-th of them. A sparse or fenced row is spelled out in `scratch`.
  [[nodiscard]] ArrayView::Pointer cells(std::size_t i, std::vector<double>& scratch);

 private:
  [[nodiscard]] ArrayView::Pointer unfenced(std::size_t i, std::vector<double>& scratch);

  const Table& table_;
  std::span<const Fence> fences_;
  std::span<const std::uint32_t> rows_;
  io::Bytes buffer_;
  std::vector<SparseCells::Entry> entries_;
};

}  // namespace rankstream::table
