#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "encode/table_coder.h"
#include "table/cell_store.h"

/// Tables in memory that have one column for each input of a spec, in its order.
namespace rankstream::compressing {

using table::Table;
using SparseEntry = table::SparseCells::Entry;

class TableWriter {
 public:
  /// The columns, and whether the rows are sparse, are as in `like`.
  TableWriter(const Table& like, std::vector<table::Column> columns, std::size_t rows);

  void append(std::span<const double> cells);
  void append(std::span<const SparseEntry> entries);
  /// The cell for a new text.
  [[nodiscard]] double add_text(std::size_t column, std::string text);
  [[nodiscard]] Table finish() &&;

 private:
  Table table_;
  bool sparse_;
  std::size_t rows_ = 0;
  table::CellStore cells_;
  table::SparseCells::Builder entries_{unlimited};
};

/// Some rows of a table that has the spec's inputs in `columns`. Wild values become gaps, and only
/// the texts that occur are listed.
[[nodiscard]] Table input_table(const Table& table, const spec::DataSpec& spec,
                                const std::vector<std::size_t>& columns,
                                std::span<const std::uint32_t> rows);

/// The match of any spec to such a table.
[[nodiscard]] spec::Match in_order(const Table& table);

/// The cells that a row holds, or the entries that it has on average.
[[nodiscard]] std::size_t cells_per_row(const Table& table);

}  // namespace rankstream::compressing
