#include "compress/input_table.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>
#include <utility>

namespace rankstream::compressing {
namespace {

void copy_entries(const Table& table, const std::vector<std::size_t>& columns,
                  const std::vector<table::Fence>& fences, std::span<const std::uint32_t> rows,
                  TableWriter& writer) {
  std::vector<std::size_t> inputs(table.columns.size(), absent);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (columns[i] != absent) inputs[columns[i]] = i;
  }
  std::vector<SparseEntry> scratch;
  std::vector<SparseEntry> entries;
  for (const std::size_t row : rows) {
    entries.clear();
    for (const auto& [column, value] : table.sparse->row(row, scratch)) {
      const auto fence = std::ranges::find(fences, column, &table::Fence::column);
      if (inputs[column] != absent)
        entries.push_back(
            {inputs[column], fence != fences.end() && fence->excludes(value) ? NAN : value});
    }
    std::ranges::sort(entries, {}, &SparseEntry::column);
    writer.append(entries);
  }
}

}  // namespace

TableWriter::TableWriter(const Table& like, std::vector<table::Column> columns, std::size_t rows)
    : table_{.source = like.source, .named = like.named, .columns = std::move(columns)},
      sparse_(like.sparse != nullptr),
      cells_(sparse_ ? 0 : rows * table_.columns.size(), unlimited) {}

void TableWriter::append(std::span<const double> cells) { cells_.append(cells); }

void TableWriter::append(std::span<const SparseEntry> entries) {
  entries_.append(entries);
  ++rows_;
}

double TableWriter::add_text(std::size_t column, std::string text) {
  std::vector<std::string>& levels = table_.columns[column].levels;
  levels.push_back(std::move(text));
  return static_cast<double>(levels.size() - 1);
}

Table TableWriter::finish() && {
  if (sparse_) {
    table_.cells = {.rows = rows_, .columns = table_.columns.size()};
    table_.sparse = std::make_shared<const table::SparseCells>(
        std::move(entries_).finish(0, table_.columns.size()));
  } else {
    std::move(cells_).move_into(table_);
  }
  return std::move(table_);
}

Table input_table(const Table& table, const spec::DataSpec& spec,
                  const std::vector<std::size_t>& columns, std::span<const std::uint32_t> rows) {
  std::vector<table::Column> own;
  for (const std::size_t field : spec.inputs) {
    const spec::Field& about = spec.fields[field];
    own.push_back({.name = about.name, .kind = about.kind, .reading = about.reading});
  }
  TableWriter writer(table, std::move(own), rows.size());
  std::vector<table::Fence> fences = spec.fences_on(columns);
  if (table.sparse) {
    copy_entries(table, columns, fences, rows, writer);
    return std::move(writer).finish();
  }
  table::RowReader reader(table, fences);
  std::vector<double> scratch;
  std::vector<double> cells(columns.size());
  std::vector<std::unordered_map<double, double>> texts(columns.size());
  for (const std::uint32_t& row : rows) {
    Interrupt::poll();
    reader.load({&row, 1});
    const ArrayView::Pointer given = reader.cells(0, scratch);
    for (std::size_t i = 0; i < cells.size(); ++i) {
      cells[i] = columns[i] == absent ? 0 : table::cell_at(given, columns[i]);
      if (spec.input(i).kind != table::Kind::text || std::isnan(cells[i])) continue;
      const auto [place, added] = texts[i].try_emplace(cells[i]);
      if (added)
        place->second = writer.add_text(
            i, table.columns[columns[i]].levels[static_cast<std::size_t>(cells[i])]);
      cells[i] = place->second;
    }
    writer.append(cells);
  }
  return std::move(writer).finish();
}

spec::Match in_order(const Table& table) {
  spec::Match match{std::vector<std::size_t>(table.columns.size())};
  std::iota(match.inputs.begin(), match.inputs.end(), 0);
  return match;
}

std::size_t cells_per_row(const Table& table) {
  return table.sparse ? table.sparse->count() / table.rows() + 1 : table.columns.size();
}

}  // namespace rankstream::compressing
