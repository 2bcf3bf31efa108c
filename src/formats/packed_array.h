#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "core/team.h"
#include "formats/bytes.h"
#include "formats/table.h"

namespace rankstream::formats {

/// How a binary file stores its numbers.
struct PackedArray {
  char type = 'f';  ///< NumPy's 'f' float, 'i' signed, 'u' unsigned, 'b' boolean; 'B' bfloat16.
  std::size_t item_bytes = 4;
  bool big_endian = false;
  bool column_major = false;
  std::vector<std::size_t> shape = {};
  std::size_t offset = 0;  ///< Of the first number in the file.
};

/// How a file's numbers become cells.
struct Unpacking {
  ArrayView::Pointer kept;  ///< Null, of the cells' type.
  std::size_t kept_bytes;
  bool is_plain;  ///< The numbers are cells as they lie.
  /// Writes `count` numbers to every `step`-th cell of `out`.
  void (*convert)(const char* numbers, bool big_endian, std::size_t count, void* out,
                  std::size_t step);
};

/// Checks the size that `layout` promises against the file's.
[[nodiscard]] Unpacking unpacking_for(const PackedArray& layout, std::size_t file_bytes,
                                      std::string_view source);

/// Gives `table` a row for each position on the first axis. Bytes and native floats in row order
/// that are in memory are used where they lie. Others are stored, until `hold_rows`.
void attach_cells(Bytes bytes, const PackedArray& layout, Table& table);
/// A new table with those cells.
[[nodiscard]] Table unpack_table(Bytes bytes, const PackedArray& layout, const std::string& source);

/// Brings these rows of a stored table into memory, if there is room.
void hold_rows(Table& table, Range rows);

/// Every number, in row-major order. The size is checked likewise.
[[nodiscard]] std::vector<double> unpack_numbers(std::string_view bytes, const PackedArray& layout,
                                                 std::string_view source);

}  // namespace rankstream::formats
