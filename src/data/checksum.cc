#include "data/checksum.h"

#include <array>
#include <numeric>

#include "core/crc.h"
#include "formats/row_reader.h"

namespace rankstream::data {
namespace {

std::uint32_t add_rows(const Prepared& prepared, Rows some) {
  const Table& table = prepared.training.rows->table();
  const TargetColumns& targets = prepared.target_columns;
  formats::RowReader reader(table);
  std::vector<double> scratch;
  std::vector<formats::SparseCells::Entry> entries;
  std::uint32_t sum = 0;
  in_blocks(some, prepared.training.rows->block_rows(), [&](Rows block) {
    const auto rows =
        std::span(prepared.training.rows->table_rows()).subspan(block.first, block.count);
    reader.load(rows);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      Crc crc;
      crc.add(rows.subspan(i, 1));
      if (table.sparse) {
        crc.add(table.sparse->row(rows[i], entries));
      } else {
        std::visit([&](auto* cells) { crc.add(std::span(cells, table.columns.size())); },
                   reader.cells(i, scratch));
      }
      for (const std::size_t column : targets.columns)
        crc.add(std::array{targets.table->at(rows[i], column)});
      sum += crc.value();
    }
  });
  return sum;
}

}  // namespace

std::uint32_t checksum(const Prepared& prepared, Team& team, Workers& workers) {
  const Rows all = prepared.training.rows->all();
  std::vector<std::uint32_t> sums(team.parts());
  team.run(sums.size(), [&](std::size_t part) {
    sums[part] = add_rows(prepared, all.slice(share(all.count, sums.size(), part)));
  });
  const std::size_t own = std::accumulate(sums.begin(), sums.end(), std::uint32_t{0});
  Crc crc;
  crc.add(std::array{static_cast<std::uint32_t>(workers.total(own))});
  crc.add(prepared.training.rows->columns());
  for (const Categories& categories : prepared.preprocessing->inputs.categories) {
    for (const std::string& level : categories.levels) crc.add(level);
  }
  for (const Label& label : prepared.preprocessing->targets.classes) crc.add(label.text);
  return crc.value();
}

}  // namespace rankstream::data
