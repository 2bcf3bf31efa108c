#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <variant>
#include <vector>

#include "formats/table.h"

namespace rankstream::formats {

/// Collects rows in the narrowest of bytes, floats and doubles that holds every value exactly, so
/// that images read from text take no more memory than those read from a binary file.
class CellStore {
 public:
  /// `capacity` is at least the number of cells to come.
  explicit CellStore(std::size_t capacity);

  void append(std::span<const double> row);
  /// Hands the cells to `table`, whose columns are already set.
  void move_into(Table& table);

 private:
  template <class Wider>
  void widen();

  std::size_t capacity_;
  std::variant<std::vector<std::uint8_t>, std::vector<float>, std::vector<double>> cells_;
};

}  // namespace rankstream::formats
