#pragma once

#include <cstddef>
#include <string>
#include <vector>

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

/// A table with one row for each position on the first axis. The size that `layout` promises is
/// checked against `bytes` first. Bytes and native floats in row order are used where they lie.
[[nodiscard]] Table unpack_table(Bytes bytes, const PackedArray& layout, const std::string& source);

/// Every number, in row-major order. The size is checked likewise.
[[nodiscard]] std::vector<double> unpack_numbers(std::string_view bytes, const PackedArray& layout,
                                                 std::string_view source);

}  // namespace rankstream::formats
