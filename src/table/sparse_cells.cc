#include "table/sparse_cells.h"

#include <algorithm>
#include <array>
#include <utility>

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

}  // namespace rankstream::table
