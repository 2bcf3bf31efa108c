#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/message.h"
#include "core/rows.h"
#include "rankstream/array.h"
#include "table/lines.h"
#include "table/reading.h"
#include "table/sparse_cells.h"

namespace rankstream::table {

/// What few columns have. It is kept apart, as a wide table's set-up passes over its columns often.
struct Remarks {
  /// Why the column cannot be used, and a doubt about it. Neither matters if it is left out.
  Message problem = {};
  Message doubt = {};
  std::string marker = {};  ///< The first text, such as NA, that was taken for a gap.
  /// For a target of numbers: how each value was mostly written, such as +1 or 10%.
  std::map<double, std::string> spellings = {};

  /// Cells whose text found no room in `levels`. They read as missing.
  std::size_t unlisted = 0;
  std::size_t unlisted_levels = 0;  ///< About how many distinct texts those have.
  std::size_t level_bytes = 0;      ///< The room that listing all its texts takes.

  bool operator==(const Remarks&) const = default;
};

struct Column {
  std::string name = {};
  Kind kind = Kind::number;
  /// For text: every distinct cell, exactly as written. The table holds indices into this.
  std::vector<std::string> levels = {};
  /// For a target whose texts are all numbers too: the value of each level.
  std::vector<double> values = {};
  SharedReading reading = {};
  Shared<Remarks> remarks = {};
  std::optional<CellType> type = {};  ///< If its source has types.
  bool truths = false;                ///< Its numbers were written as true and false.
  bool bounds = false;                ///< Some were written as bounds, such as <0.6.

  void require_usable() const {
    if (!remarks->problem.text.empty()) refuse("{}", remarks->problem);
  }
};

class StoredCells;

/// The cells of a file or of a caller's array, as numbers. NaN is a missing cell.
struct Table {
  std::string source;     ///< What messages call it.
  bool named = false;     ///< Whether the columns have names.
  bool numbered = false;  ///< The names are a data frame's integers.
  std::vector<Column> columns;
  /// If cells held vectors, each entry is a column. This gives the source's column for every one.
  std::vector<std::size_t> origins;
  /// If it has no names and fits several layouts of a model's columns, the one that it was read in.
  std::optional<std::size_t> layout;
  std::shared_ptr<const Table> labels;  ///< Targets that came in the same file, but apart.
  ArrayView cells;                      ///< Its pointer is not used if `stored` or `sparse` is set.
  std::shared_ptr<const void> owner;
  std::shared_ptr<StoredCells> stored;  ///< Set if some of the rows are not in memory.
  /// Whole columns of a stored table that are kept in memory.
  std::map<std::size_t, std::vector<double>> pinned;
  std::shared_ptr<const SparseCells> sparse;
  /// If most columns of a sparse table have no entry, it holds only the others, with the first and
  /// the last. This gives their places among all.
  std::vector<std::size_t> places;
  /// It is from a LIBSVM file: the label is last, and columns that it never mentions are zero.
  bool open_ended = false;
  std::optional<std::size_t> index_base;  ///< Of LIBSVM files, if the user or the file gave it.
  Lines lines;                            ///< Empty unless it is from a text file or a workbook.
  const char* line_word = "line";
  bool images = false;           ///< Each row was an array of two or more axes.
  std::size_t reader_bytes = 0;  ///< What the library that read it keeps in memory.
  std::string description;       ///< What was detected, in a few words.
  std::vector<std::string> warnings;
  std::string encoding;  ///< Of a text file that is not Unicode, by a name that iconv knows.

  [[nodiscard]] std::size_t rows() const { return cells.rows; }
  /// Its columns, with those that it does not hold.
  [[nodiscard]] std::size_t width() const {
    return places.empty() ? columns.size() : places.back() + 1;
  }
  /// The column at a place among all, if it is held.
  [[nodiscard]] std::optional<std::size_t> column_at(std::size_t place) const;
  [[nodiscard]] std::size_t place_of(std::size_t column) const {
    return places.empty() ? column : places[column];
  }
  [[nodiscard]] std::size_t origin_of(std::size_t column) const {
    return origins.empty() ? place_of(column) : origins[column];
  }
  /// Whether it is sparse, and so wide and empty that work should follow its entries.
  [[nodiscard]] bool is_mostly_empty() const {
    return sparse && width() >= narrowest_sparse &&
           sparse->count() * cells_per_entry < rows() * width();
  }
  /// Whether the column is one entry of a vector.
  [[nodiscard]] bool is_entry(std::size_t column) const;
  [[nodiscard]] double at(std::size_t row, std::size_t column) const;
  /// What the cells would take in memory, and what they do.
  [[nodiscard]] std::size_t cell_bytes() const;
  [[nodiscard]] std::size_t bytes_in_memory() const;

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

/// Unnamed columns of numbers, of which `cells` may use few.
[[nodiscard]] Table sparse_table(std::string source, std::shared_ptr<const SparseCells> cells,
                                 std::size_t rows, std::size_t width);
/// The same table, with a column for every place.
[[nodiscard]] Table with_every_column(const Table& table);

[[nodiscard]] inline RowList every_row(const Table& table) { return rows_in({0, table.rows()}); }

/// Refuses a table that is empty or past the limits.
void require_shape(std::size_t rows, std::size_t columns, std::string_view source);

inline ArrayView::Pointer advance(ArrayView::Pointer cells, std::size_t count) {
  return std::visit([&](auto* start) { return ArrayView::Pointer(start + count); }, cells);
}

inline double cell_at(ArrayView::Pointer cells, std::size_t position) {
  return std::visit([&](auto* start) { return static_cast<double>(start[position]); }, cells);
}

}  // namespace rankstream::table
