#include "spec/placement.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/crc.h"
#include "core/text.h"

namespace rankstream::spec {

std::size_t memory_for(std::optional<std::size_t> limit, const Communicator& processes) {
  return std::min(limit.value_or(unlimited), usable_memory() / 10 * 9 / processes.local_count());
}

std::size_t main_room(std::size_t memory) { return (memory - std::min(memory, idle_bytes)) / 3; }

std::size_t memory_for_levels(std::size_t bytes) { return idle_bytes + 6 * bytes; }

std::size_t side_room(std::optional<std::size_t> limit, const Communicator& processes) {
  return limit ? 4 * mebibyte : main_room(memory_for(limit, processes)) / 4;
}

std::size_t side_bytes(const Dataset::Contents& data) {
  constexpr std::size_t per_column = 640;  // Its name, statistics, scaling and their saved text.
  constexpr std::size_t per_level = 256;
  std::size_t bytes = data.weights.size() * sizeof(double);
  for (const Table* table : {&data.table, data.labels ? &*data.labels : nullptr}) {
    if (table == nullptr) continue;
    bytes += table->reader_bytes;
    if (table != &data.table) bytes += table->bytes_in_memory();
    bytes += table->pinned.size() * table->rows() * sizeof(double);
    for (const table::Column& column : table->columns) {
      bytes += per_column;
      for (const std::string& level : column.levels) bytes += per_level + 3 * level.size();
    }
  }
  return bytes;
}

void pin_columns(Table& table, std::span<const std::size_t> columns, Communicator& processes) {
  if (processes.most(std::size_t{table.stored || table.sparse ? 1U : 0U}) == 0) return;
  io::require_room(table.rows() * columns.size() * sizeof(double), table.source);
  std::vector<std::vector<double>> values(columns.size(), std::vector<double>(table.rows()));
  const Range own = processes.own(table.rows());
  for (std::size_t row = own.first; row < own.end(); ++row) {
    for (std::size_t k = 0; k < columns.size(); ++k) values[k][row] = table.at(row, columns[k]);
  }
  for (std::size_t k = 0; k < columns.size(); ++k) {
    processes.sum(values[k]);
    table.pinned[columns[k]] = std::move(values[k]);
  }
}

void require_same_shape(const Table& table, Communicator& processes) {
  const std::string shape = fmt::format("{} of {}", counted(table.rows(), "row"),
                                        counted(table.columns.size(), "column"));
  if (const std::string first = processes.from_root(shape); first != shape) {
    refuse(
        "{}: has {} here, but {} on the first process. Give every process the same whole file: "
        "each takes its own part.",
        table.source, shape, first);
  }
  // Each has read the whole of a text, so a stale copy shows in a sample of its cells.
  if (processes.count() == 1) return;
  Crc crc;
  for (std::size_t row = 0; row < table.lines.size(); row += table.rows() / 512 + 1) {
    for (std::size_t j = 0; j < table.columns.size(); j += table.columns.size() / 512 + 1)
      crc.add(std::array{table.at(row, j)});
  }
  if (processes.from_root(static_cast<double>(crc.value())) != crc.value()) {
    refuse("{}: has other cells here than on the first process. Give every process the same file.",
           table.source);
  }
}

}  // namespace rankstream::spec
