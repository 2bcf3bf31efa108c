#pragma once

#include <cstddef>
#include <vector>

#include "core/thread_pool.h"
#include "io/bytes.h"
#include "rankstream/array.h"

namespace rankstream::io {

[[nodiscard]] float half_to_float(std::uint16_t bits);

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

/// Every number, in row-major order. The size is checked likewise.
[[nodiscard]] std::vector<double> unpack_numbers(std::string_view bytes, const PackedArray& layout,
                                                 std::string_view source);

}  // namespace rankstream::io
