#pragma once

#include <cstddef>
#include <string_view>

#include "core/thread_pool.h"
#include "io/packed_array.h"
#include "table/table.h"

namespace rankstream::table {

/// Rows that stay in their file, and are read and converted as they are wanted. Any number of
/// threads may read.
class StoredCells {
 public:
  /// Checks the size that `layout` promises.
  StoredCells(io::Bytes bytes, io::PackedArray layout, std::string_view source);

  /// The shape, with a null pointer of the type that cells are read as.
  [[nodiscard]] const ArrayView& shape() const { return shape_; }
  [[nodiscard]] std::size_t row_bytes() const { return shape_.columns * unpacking_.kept_bytes; }
  /// Cells of that type at `memory`.
  [[nodiscard]] ArrayView::Pointer cells_at(const void* memory) const;

  /// Makes `rows` quick to read. They go into memory if there is room. If there is not, those of a
  /// file in column order go into a temporary one in row order.
  void hold(Range rows);
  /// What that took in memory.
  [[nodiscard]] std::string_view held() const { return held_.in_memory() ? held_.view() : ""; }
  /// The row's place in that memory, or null.
  [[nodiscard]] const char* find(std::size_t row) const;

  void read(Range rows, char* out) const;
  /// Each thread keeps its last block, so a scan down the rows reads the file once.
  [[nodiscard]] double at(std::size_t row, std::size_t column) const;

 private:
  void read_columns(Range rows, char* out) const;

  io::Bytes bytes_;
  io::PackedArray layout_;
  io::Unpacking unpacking_;
  ArrayView shape_;
  Range held_rows_;
  io::Bytes held_;
  std::size_t serial_;
};

/// Gives `table` a row for each position on the first axis. Bytes and native floats in row order
/// that are in memory are used where they lie. Others are stored, until `hold_rows`.
void attach_cells(io::Bytes bytes, const io::PackedArray& layout, Table& table);
/// A new table with those cells.
[[nodiscard]] Table unpack_table(io::Bytes bytes, const io::PackedArray& layout,
                                 const std::string& source);

/// Brings these rows of a stored table into memory, if there is room.
void hold_rows(Table& table, Range rows);

}  // namespace rankstream::table
