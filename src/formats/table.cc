#include "formats/table.h"

#include <algorithm>
#include <utility>

#include "core/text.h"
#include "formats/limits.h"

namespace rankstream::formats {

double Table::at(std::size_t row, std::size_t column) const {
  if (!sparse) return cell_at(cells.data, row * cells.stride + column);
  const std::uint32_t* all = sparse->columns.data();
  const std::uint32_t* end = all + sparse->starts[row + 1];
  const std::uint32_t* found = std::lower_bound(all + sparse->starts[row], end, column);
  return found != end && *found == column ? sparse->values[static_cast<std::size_t>(found - all)]
                                          : 0;
}

ArrayView::Pointer Table::row(std::size_t row, std::vector<double>& scratch) const {
  if (!sparse) return advance(cells.data, row * cells.stride);
  scratch.assign(cells.columns, 0);
  for (std::size_t k = sparse->starts[row]; k < sparse->starts[row + 1]; ++k) {
    scratch[sparse->columns[k]] = sparse->values[k];
  }
  return scratch.data();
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
  if (rows > max_rows || columns > max_columns) {
    refuse("{}: has {} rows of {} columns, past the limit of {} rows or {} columns. Use fewer.",
           source, rows, columns, max_rows, max_columns);
  }
}

}  // namespace rankstream::formats
