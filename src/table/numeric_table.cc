#include "table/numeric_table.h"

#include <cmath>

#include "io/bytes.h"

namespace rankstream::table {

NumericTable numbers_of(const Table& table, bool gaps) {
  const std::size_t first =
      table.named && table.columns.size() > 1 && table.columns[0].name.empty() ? 1 : 0;
  io::require_room(table.rows() * table.columns.size() * sizeof(double), table.source);
  NumericTable found{{table.rows(), table.columns.size() - first}};
  for (std::size_t j = first; j < table.columns.size(); ++j) {
    table.columns[j].require_usable();
    if (table.columns[j].kind != Kind::number) {
      refuse("{}, {}: holds text or dates, but only numbers will do. Remove the column.",
             table.source, table.column_name(j));
    }
    if (table.named) found.names.push_back(table.columns[j].name);
  }
  for (std::size_t i = 0; i < table.rows(); ++i) {
    for (std::size_t j = first; j < table.columns.size(); ++j) {
      found.numbers(i, j - first) = table.at(i, j);
      if (!gaps && std::isnan(table.at(i, j)))
        refuse("{}: the cell is missing. Fill it, or drop the row.", table.place(i, j));
    }
  }
  return found;
}

}  // namespace rankstream::table
