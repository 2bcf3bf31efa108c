#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <vector>

#include "core/interrupt.h"
#include "core/matrix.h"
#include "core/thread_pool.h"

namespace rankstream {

/// A position that does not exist.
inline constexpr std::size_t absent = std::numeric_limits<std::size_t>::max();

/// Row numbers in a table, ascending.
using RowList = std::vector<std::uint32_t>;

[[nodiscard]] inline RowList rows_in(Range range) {
  RowList rows(range.count);
  std::iota(rows.begin(), rows.end(), range.first);
  return rows;
}

/// Some rows of a source: a run of them, or a run of the entries of a list.
struct Rows {
  std::size_t first = 0;
  std::size_t count = 0;
  const std::uint32_t* list = nullptr;

  [[nodiscard]] std::size_t operator[](std::size_t i) const {
    return list != nullptr ? list[first + i] : first + i;
  }
  [[nodiscard]] Rows slice(Range range) const { return {first + range.first, range.count, list}; }
};

/// Calls `action` with consecutive slices of `rows`, of nearly equal size and at most `limit`.
template <class Action>
void in_blocks(Rows rows, std::size_t limit, const Action& action) {
  const std::size_t blocks = divide_up(rows.count, limit);
  for (std::size_t i = 0; i < blocks; ++i) {
    Interrupt::poll();
    action(rows.slice(share(rows.count, blocks, i)));
  }
}

/// How many rows showed something, and the first that did.
struct Occurrences {
  std::size_t count = 0;
  std::size_t first = absent;

  void add(std::size_t row) {
    ++count;
    first = std::min(first, row);
  }
};

}  // namespace rankstream
