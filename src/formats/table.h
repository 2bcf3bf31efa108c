#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "rankstream/array.h"

namespace rankstream::formats {

enum class Kind { number, date, text };

struct Column {
  std::string name = {};
  Kind kind = Kind::number;
  /// For text: every distinct cell, exactly as written. The table holds indices into this.
  std::vector<std::string> levels = {};
  /// For numbers, on request: how a value was first written, such as 01 or +1.
  std::map<double, std::string> spellings = {};
  /// Why the column cannot be used, and a doubt about it. Neither matters if it is left out.
  std::string problem = {};
  std::string doubt = {};
};

/// Compressed rows: row i holds the entries from starts[i] up to starts[i + 1]; others are zero.
struct SparseCells {
  std::vector<std::size_t> starts = {0};
  std::vector<std::uint32_t> columns = {};
  std::vector<double> values = {};
};

/// The cells of a file or of a caller's array, as numbers. NaN is a missing cell.
struct Table {
  std::string source;  ///< What messages call it.
  bool named = false;  ///< Whether the columns have names.
  std::vector<Column> columns;
  ArrayView cells;  ///< Its pointer is not used if `sparse` is set.
  std::shared_ptr<const void> owner;
  std::shared_ptr<const SparseCells> sparse;
  /// It is from a LIBSVM file: the label is last, and columns that it never mentions are zero.
  bool open_ended = false;
  std::vector<std::size_t> lines;  ///< For a text file, the line on which each row starts.
  bool images = false;             ///< Each row was an array of two or more axes.
  std::string description;         ///< What was detected, in a few words.
  std::vector<std::string> warnings;

  [[nodiscard]] std::size_t rows() const { return cells.rows; }
  [[nodiscard]] double at(std::size_t row, std::size_t column) const;
  /// The cells of one row. A sparse row is spelled out in `scratch`.
  [[nodiscard]] ArrayView::Pointer row(std::size_t row, std::vector<double>& scratch) const;

  /// "line 4" or "row 3".
  [[nodiscard]] std::string row_name(std::size_t row) const;
  /// "column 'width'" or "column 2".
  [[nodiscard]] std::string column_name(std::size_t column) const;
  /// "data.csv, line 4, column 'width'".
  [[nodiscard]] std::string place(std::size_t row, std::size_t column) const;
};

/// Unnamed columns of numbers over `cells`, which `owner` keeps alive.
[[nodiscard]] Table numeric_table(std::string source, ArrayView cells,
                                  std::shared_ptr<const void> owner = {});

/// Refuses a table that is empty or past the limits.
void require_shape(std::size_t rows, std::size_t columns, std::string_view source);

inline ArrayView::Pointer advance(ArrayView::Pointer cells, std::size_t count) {
  return std::visit([&](auto* start) { return ArrayView::Pointer(start + count); }, cells);
}

inline double cell_at(ArrayView::Pointer cells, std::size_t position) {
  return std::visit([&](auto* start) { return static_cast<double>(start[position]); }, cells);
}

}  // namespace rankstream::formats
