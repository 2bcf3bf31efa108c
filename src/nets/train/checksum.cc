#include <array>
#include <numeric>
#include <variant>

#include "core/crc.h"
#include "nets/train/prepare.h"

namespace rankstream::training {
namespace {

std::uint32_t add_rows(const EncodedRows& prepared, Rows some) {
  const table::Table& table = prepared.coder->table();
  const spec::TargetColumns& targets = prepared.target_columns;
  table::RowReader reader(table);
  std::vector<double> scratch;
  std::vector<table::SparseCells::Entry> entries;
  std::uint32_t sum = 0;
  in_blocks(some, prepared.training.rows->block_rows(), [&](Rows block) {
    const auto rows = std::span(prepared.training.table_rows).subspan(block.first, block.count);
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

std::uint32_t checksum(const EncodedRows& prepared, ThreadPool& pool, Communicator& processes) {
  const Rows all = prepared.training.rows->all();
  std::vector<std::uint32_t> sums(pool.parts());
  pool.run(sums.size(), [&](std::size_t part) {
    sums[part] = add_rows(prepared, all.slice(share(all.count, sums.size(), part)));
  });
  const std::size_t own = std::accumulate(sums.begin(), sums.end(), std::uint32_t{0});
  Crc crc;
  crc.add(std::array{static_cast<std::uint32_t>(processes.total(own))});
  crc.add(prepared.coder->columns());
  for (const encode::CategoryCode& categories : prepared.model->encoder.categories) {
    for (const std::string& level : categories.levels) crc.add(level);
  }
  for (const spec::Label& label : prepared.model->spec.target.classes) crc.add(label.text);
  return crc.value();
}

}  // namespace rankstream::training
