#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "io/spool.h"

namespace rankstream::table {

/// Narrower rows are cheap in any form.
inline constexpr std::size_t narrowest_sparse = 500;

/// An entry costs about what so many cells of a dense row do.
inline constexpr std::size_t cells_per_entry = 10;

/// Compressed rows, in memory or in temporary files. Cells that a row does not list are zero.
class SparseCells {
 public:
  struct Entry {
    std::size_t column;
    double value;
  };

  class Builder {
   public:
    explicit Builder(std::size_t room);

    /// The columns ascend.
    void append(std::span<const Entry> row);
    /// Column j becomes j - `lowest`, and any that is past `highest` becomes the one after that.
    [[nodiscard]] SparseCells finish(std::size_t lowest, std::size_t highest) &&;

   private:
    io::Spool starts_;
    io::Spool entries_;
    std::size_t count_ = 0;
  };

  [[nodiscard]] std::size_t count() const { return entries_.size() / sizeof(Entry); }
  [[nodiscard]] std::size_t bytes_in_memory() const;
  /// It lies in `scratch` unless the cells are in memory.
  [[nodiscard]] std::span<const Entry> row(std::size_t row, std::vector<Entry>& scratch) const;
  /// Starts to bring these rows into the cache.
  void prefetch(std::span<const std::uint32_t> rows) const;
  /// The columns that have an entry, with the first and the last of `width`, ascending.
  [[nodiscard]] std::vector<std::size_t> columns_seen(std::size_t rows, std::size_t width) const;
  /// A copy in which column j is `number(j)`, which must keep their order.
  [[nodiscard]] SparseCells renumbered(std::size_t rows,
                                       const std::function<std::size_t(std::size_t)>& number) const;

 private:
  void renumber(std::span<Entry> entries) const;

  io::Bytes starts_;
  io::Bytes entries_;
  std::size_t lowest_ = 0;
  std::size_t highest_ = 0;
};

}  // namespace rankstream::table
