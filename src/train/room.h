#pragma once

#include <cstddef>

#include "core/memory.h"

namespace rankstream::training {

/// The memory for what streamed steps keep of each row. It is the same on every process.
struct Room {
  std::size_t bytes = unlimited;
  std::size_t limit = unlimited;  ///< On the whole process.
  std::size_t rows = 0;           ///< The most that any process has.
  std::size_t offsets = 0;        ///< Floats that a row has beside its projection.
  bool may_round = false;
  bool may_grow = false;

  /// Whether projected rows of this rank are kept in 16 bits.
  [[nodiscard]] bool must_round(std::size_t rank) const;
  /// The columns to make room for. Fresh pages cost about as much as the product that fills them,
  /// so the usual growth is allowed for.
  [[nodiscard]] std::size_t capacity_for(std::size_t rank) const;
  /// The least memory in which a run may start at this rank.
  [[nodiscard]] std::size_t least_for(std::size_t rank) const;
  [[nodiscard]] bool holds(std::size_t rank) const;

 private:
  [[nodiscard]] std::size_t roomy(std::size_t rank) const;
  [[nodiscard]] std::size_t bytes_for(std::size_t columns, bool rounded) const;
};

}  // namespace rankstream::training
