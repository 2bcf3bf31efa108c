#pragma once

#include <cstddef>
#include <span>

#include "io/bytes.h"
#include "io/spool.h"
#include "table/table.h"

namespace rankstream::table {

[[nodiscard]] bool are_floats(std::span<const double> values);

/// Collects rows in the narrowest of bytes, floats and doubles that holds every value exactly, so
/// that images read from text take no more room than those read from a binary file.
class CellStore {
 public:
  /// `expected` is a guess at the number of cells. Past `room` bytes they go to a temporary file.
  CellStore(std::size_t expected, std::size_t room)
      : expected_(expected), room_(room), spool_(room, expected) {}

  void append(std::span<const double> row);
  /// Whether the cells so far are of this type, so that `extend` may add more of it.
  template <class Cell>
  [[nodiscard]] bool holds() const {
    return cell_bytes_ == sizeof(Cell);
  }
  void widen_to_doubles();  ///< From floats.
  /// Room for the next cells, to be filled before the next call.
  template <class Cell>
  [[nodiscard]] Cell* extend(std::size_t count) {
    return reinterpret_cast<Cell*>(spool_.extend(count * sizeof(Cell)).data());
  }
  /// Hands the cells to `table`, whose columns are already set.
  void move_into(Table& table) &&;

 private:
  template <class Cell>
  void put(std::span<const double> row);
  template <class Old, class Wider>
  void widen();

  std::size_t expected_;
  std::size_t room_;
  std::size_t cell_bytes_ = 1;
  io::Spool spool_;
};

}  // namespace rankstream::table
