#include "support/tables.h"

#include <fmt/format.h>

#include <cmath>

namespace rankstream::test {

Grid grid_of(const table::Table& table) {
  Grid grid(table.rows() + (table.named ? 1 : 0));
  for (std::size_t j = 0; j < table.columns.size(); ++j) {
    const table::Column& column = table.columns[j];
    column.require_usable();
    auto row = grid.begin();
    if (table.named) (row++)->push_back(column.name);
    for (std::size_t i = 0; i < table.rows(); ++i, ++row) {
      const double cell = table.at(i, j);
      if (std::isnan(cell)) {
        row->emplace_back();
      } else if (column.kind == table::Kind::text) {
        row->push_back(column.levels.at(static_cast<std::size_t>(cell)));
      } else {
        row->push_back(fmt::format("{}", cell));
      }
    }
  }
  return grid;
}

}  // namespace rankstream::test
