#include "table/table.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/pages.h"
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

std::optional<std::size_t> Table::column_at(std::size_t place) const {
  if (place >= width()) return std::nullopt;
  if (places.empty()) return place;
  const auto found = std::ranges::lower_bound(places, place);
  return *found == place ? std::optional<std::size_t>(found - places.begin()) : std::nullopt;
}

bool Table::is_entry(std::size_t column) const {
  return !origins.empty() && std::ranges::equal_range(origins, origins[column]).size() > 1;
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
  return lines.empty() ? fmt::format("row {}", row + 1)
                       : fmt::format("{} {}", line_word, lines[row]);
}

std::string Table::column_name(std::size_t column) const {
  const std::string& name = columns[column].name;
  return name.empty() ? fmt::format("column {}", origin_of(column) + 1)
                      : "column " + in_quotes(name);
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

Table sparse_table(std::string source, std::shared_ptr<const SparseCells> cells, std::size_t rows,
                   std::size_t width) {
  require_shape(rows, std::min(width, io::max_columns), source);
  if (width > io::max_sparse_columns + 1) {
    refuse("{}: has {} columns, past the limit of {} for sparse rows. Use fewer.", source, width,
           io::max_sparse_columns);
  }
  // A model takes every column unless that would waste much, since its users may count on that.
  constexpr std::size_t most_unseen = 16384;
  std::vector<std::size_t> seen;
  if (width > most_unseen) seen = cells->columns_seen(rows, width);
  if (width - seen.size() <= std::max(seen.size(), most_unseen)) seen.clear();
  const std::size_t held = seen.empty() ? width : seen.size();
  if (held > io::max_held_columns) {
    refuse("{}: uses over {} of its columns, which is past the limit. Hash them into fewer.",
           source, io::max_held_columns / 2);
  }
  if (!seen.empty()) {
    const auto number = [&](std::size_t place) {
      std::size_t found = 0;  // It is found without branches, each of which would be a toss-up.
      for (std::size_t count = seen.size(); count > 1; count -= count / 2)
        found += count / 2 * static_cast<std::size_t>(seen[found + count / 2] <= place);
      return found;
    };
    cells = std::make_shared<const SparseCells>(cells->renumbered(rows, number));
  }
  Table table;
  table.source = std::move(source);
  table.columns = huge_vector<Column>(held);
  table.cells = {.rows = rows, .columns = held};
  table.sparse = std::move(cells);
  table.places = std::move(seen);
  return table;
}

Table with_every_column(const Table& table) {
  Table whole = table;
  if (table.places.empty()) return whole;
  if (table.width() > io::max_held_columns) {
    refuse(
        "{}: has {} columns, past the limit of {} for a model that holds them all. Hash them "
        "into fewer.",
        table.source, table.width(), io::max_held_columns);
  }
  whole.columns.assign(table.width(), {});
  for (std::size_t j = 0; j < table.width() && table.open_ended; ++j)
    whole.columns[j].name = std::to_string(j + (table.columns[0].name == "0" ? 0 : 1));
  whole.pinned.clear();
  for (std::size_t j = 0; j < table.columns.size(); ++j)
    whole.columns[table.places[j]] = table.columns[j];
  for (const auto& [j, values] : table.pinned) whole.pinned[table.places[j]] = values;
  whole.cells.columns = whole.cells.stride = table.width();
  whole.sparse = std::make_shared<const SparseCells>(
      table.sparse->renumbered(table.rows(), [&](std::size_t j) { return table.places[j]; }));
  whole.places.clear();
  return whole;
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

double Zone::offset_at(double clock) const {
  constexpr double year = 364;  // Clocks change on the same day of the week.
  if (offsets.size() > 2 && clock > offsets.back().first + year / 3 * 2)
    clock -= year * std::ceil((clock - offsets.back().first - year / 12) / year);
  const auto after =
      std::ranges::upper_bound(offsets, clock, {}, &std::pair<double, double>::first);
  return (after == offsets.begin() ? after : after - 1)->second;
}

}  // namespace rankstream::table
