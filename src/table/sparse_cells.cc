#include "table/sparse_cells.h"

#include <algorithm>
#include <array>
#include <bit>
#include <unordered_map>
#include <utility>

#include "io/limits.h"

namespace rankstream::table {
namespace {

template <class T>
std::string_view bytes_of(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

}  // namespace

SparseCells::Builder::Builder(std::size_t room) : starts_(room / 8), entries_(room - room / 8) {
  starts_.append(bytes_of<std::size_t>({&count_, 1}));
}

void SparseCells::Builder::append(std::span<const Entry> row) {
  entries_.append(bytes_of(row));
  count_ += row.size();
  starts_.append(bytes_of<std::size_t>({&count_, 1}));
}

SparseCells SparseCells::Builder::finish(std::size_t lowest, std::size_t highest) && {
  SparseCells cells;
  cells.starts_ = std::move(starts_).finish();
  cells.entries_ = std::move(entries_).finish();
  cells.lowest_ = lowest;
  cells.highest_ = highest;
  if (cells.entries_.in_memory())
    cells.renumber({reinterpret_cast<Entry*>(cells.entries_.data()), count_});
  return cells;
}

void SparseCells::renumber(std::span<Entry> entries) const {
  for (Entry& entry : entries) entry.column = std::min(entry.column, highest_ + 1) - lowest_;
}

std::size_t SparseCells::bytes_in_memory() const {
  return (starts_.in_memory() ? starts_.size() : 0) + (entries_.in_memory() ? entries_.size() : 0);
}

std::span<const SparseCells::Entry> SparseCells::row(std::size_t row,
                                                     std::vector<Entry>& scratch) const {
  std::array<std::size_t, 2> ends{};
  starts_.copy(row * sizeof(std::size_t), {reinterpret_cast<char*>(ends.data()), sizeof ends});
  const auto [first, end] = ends;
  if (entries_.in_memory())
    return {reinterpret_cast<const Entry*>(entries_.view().data()) + first, end - first};
  scratch.resize(end - first);
  entries_.copy(first * sizeof(Entry),
                {reinterpret_cast<char*>(scratch.data()), scratch.size() * sizeof(Entry)});
  renumber(scratch);
  return scratch;
}

void SparseCells::prefetch(std::span<const std::uint32_t> rows) const {
  if (!starts_.in_memory() || !entries_.in_memory()) return;
  const auto* starts = reinterpret_cast<const std::size_t*>(starts_.view().data());
  const auto* entries = reinterpret_cast<const Entry*>(entries_.view().data());
  for (const std::size_t row : rows) __builtin_prefetch(starts + row);
  for (const std::size_t row : rows) {
    for (std::size_t k = starts[row]; k < starts[row + 1]; k += 64 / sizeof(Entry))
      __builtin_prefetch(entries + k);
  }
}

// Each run of 64 columns is one word of flags.
std::vector<std::size_t> SparseCells::columns_seen(std::size_t rows, std::size_t width) const {
  std::unordered_map<std::uint32_t, std::uint64_t> runs;
  const auto see = [&](std::size_t j) {
    runs[static_cast<std::uint32_t>(j / 64)] |= std::uint64_t{1} << j % 64;
  };
  see(0);
  see(width - 1);
  std::vector<Entry> scratch;
  for (std::size_t i = 0; i < rows; ++i) {
    for (const Entry& entry : row(i, scratch)) see(entry.column);
  }
  std::vector<std::pair<std::size_t, std::uint64_t>> sorted(runs.begin(), runs.end());
  std::ranges::sort(sorted);
  std::vector<std::size_t> columns;
  for (auto [run, flags] : sorted) {
    for (; flags != 0; flags &= flags - 1) columns.push_back(64 * run + std::countr_zero(flags));
  }
  return columns;
}

SparseCells SparseCells::renumbered(std::size_t rows,
                                    const std::function<std::size_t(std::size_t)>& number) const {
  Builder builder(entries_.in_memory() ? unlimited : mebibyte);
  std::vector<Entry> scratch;
  std::vector<Entry> entries;
  for (std::size_t i = 0; i < rows; ++i) {
    entries.clear();
    for (const auto& [column, value] : row(i, scratch)) entries.push_back({number(column), value});
    builder.append(entries);
  }
  return std::move(builder).finish(0, io::max_sparse_columns);
}

}  // namespace rankstream::table
