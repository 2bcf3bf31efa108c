#pragma once

#include <algorithm>

#include "core/matrix.h"
#include "core/memory.h"

namespace rankstream::stream {

/// The memory for what streamed steps keep of each row. It is the same on every process.
struct MemoryBudget {
  std::size_t bytes = unlimited;
  std::size_t limit = unlimited;  ///< On the whole process.
  std::size_t rows = 0;           ///< The most that any process has.
  std::size_t offsets = 0;        ///< Floats that a row has beside its projection.
  bool may_round = false;
  bool may_grow = false;

  /// Whether projected rows of this rank are kept in 16 bits. Half of the limit is left to the
  /// system's cache of the file, which a cgroup counts too.
  [[nodiscard]] bool must_round(std::size_t rank) const {
    return may_round && bytes_for(grown(rank), false) > std::min(bytes, limit / 2);
  }
  /// The columns to make room for. Fresh pages cost about as much as the product that fills them,
  /// so the usual growth is allowed for.
  [[nodiscard]] std::size_t capacity_for(std::size_t rank) const {
    return bytes_for(grown(rank), must_round(rank)) <= bytes ? grown(rank) : rank;
  }
  /// The least memory in which a run may start at this rank.
  [[nodiscard]] std::size_t least_for(std::size_t rank) const {
    return rank == 0 ? 0 : bytes_for(grown(rank), may_round);
  }
  [[nodiscard]] bool holds(std::size_t rank) const { return bytes_for(rank, may_round) <= bytes; }

 private:
  [[nodiscard]] std::size_t grown(std::size_t rank) const {
    return may_grow ? rank * 11 / 8 : rank;
  }
  [[nodiscard]] std::size_t bytes_for(std::size_t columns, bool rounded) const {
    return FloatMatrix::bytes_for(rows, rounded ? divide_up(columns, 2) : columns) +
           FloatMatrix::bytes_for(rows, offsets);
  }
};

}  // namespace rankstream::stream
