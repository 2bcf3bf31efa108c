#pragma once

#include <cstddef>
#include <string_view>

#include "core/team.h"
#include "formats/packed_array.h"

namespace rankstream::formats {

/// Rows that stay in their file, and are read and converted as they are wanted. Any number of
/// threads may read.
class StoredCells {
 public:
  /// Checks the size that `layout` promises.
  StoredCells(Bytes bytes, PackedArray layout, std::string_view source);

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

  Bytes bytes_;
  PackedArray layout_;
  Unpacking unpacking_;
  ArrayView shape_;
  Range held_rows_;
  Bytes held_;
  std::size_t serial_;
};

}  // namespace rankstream::formats
