#include "table/table.h"

#include <algorithm>
#include <utility>

#include "core/text.h"
#include "io/limits.h"

namespace rankstream::table {

double Table::at(std::size_t row, std::size_t column) const {
  if (!sparse && !stored) return cell_at(cells.data, row * cells.stride + column);
  if (const auto kept = pinned.find(column); kept != pinned.end()) return kept->second[row];
  if (stored) return stored->at(row, column);
  std::vector<SparseCells::Entry> scratch;
  const auto entries = sparse->row(row, scratch);
  const auto found = std::ranges::lower_bound(entries, column, {}, &SparseCells::Entry::column);
  return found != entries.end() && found->column == column ? found->value : 0;
}

std::size_t Table::cell_bytes() const {
  if (sparse)
    return sparse->count() * sizeof(SparseCells::Entry) + (rows() + 1) * sizeof(std::size_t);
  return std::visit([&](auto* start) { return cells.rows * cells.stride * sizeof *start; },
                    cells.data);
}

std::size_t Table::bytes_in_memory() const {
  if (sparse) return sparse->bytes_in_memory();
  return stored ? stored->held().size() : cell_bytes();
}

std::string Table::row_name(std::size_t row) const {
  return lines.empty() ? fmt::format("row {}", row + 1) : fmt::format("line {}", lines[row]);
}

std::string Table::column_name(std::size_t column) const {
  const std::string& name = columns[column].name;
  return name.empty() ? fmt::format("column {}", column + 1) : "column " + in_quotes(name);
}

std::string Table::place(std::size_t row, std::size_t column) const {
  return fmt::format("{}, {}, {}", source, row_name(row), column_name(column));
}

Table numeric_table(std::string source, ArrayView cells, std::shared_ptr<const void> owner) {
  require_shape(cells.rows, cells.columns, source);
  Table table;
  table.source = std::move(source);
  table.columns.resize(cells.columns);
  table.cells = cells;
  table.owner = std::move(owner);
  return table;
}

void require_shape(std::size_t rows, std::size_t columns, std::string_view source) {
  if (rows == 0 || columns == 0) {
    refuse("{}: holds no {} of data. Export or make the file again.", source,
           rows == 0 ? "rows" : "columns");
  }
  if (rows > io::max_rows || columns > io::max_columns) {
    refuse("{}: has {} rows of {} columns, past the limit of {} rows or {} columns. Use fewer.",
           source, rows, columns, io::max_rows, io::max_columns);
  }
}

}  // namespace rankstream::table
