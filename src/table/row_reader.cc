#include "table/row_reader.h"

#include <algorithm>
#include <limits>

#include "table/stored_cells.h"

namespace rankstream::table {
namespace {

// GCC drops the call of a function that only prefetches, so this one gives the bytes to fetch.
std::span<const std::byte> first_lines(ArrayView::Pointer cells, std::size_t columns) {
  const auto bytes =
      std::visit([&](auto* start) { return std::as_bytes(std::span(start, columns)); }, cells);
  return bytes.first(std::min<std::size_t>(bytes.size(), 1024));
}

}  // namespace

void RowReader::load(std::span<const std::uint32_t> rows) {
  rows_ = rows;
  if (!table_.stored) return;
  const StoredCells& stored = *table_.stored;
  const std::size_t size = rows.size() * stored.row_bytes();
  if (buffer_.size() < size) buffer_.resize(size);
  for (std::size_t first = 0, end = 1; first < rows.size(); first = end++) {
    if (stored.find(rows[first]) != nullptr) continue;
    while (end < rows.size() && rows[end] == rows[end - 1] + 1) ++end;
    stored.read({rows[first], end - first}, buffer_.data() + first * stored.row_bytes());
  }
}

ArrayView::Pointer RowReader::cells(std::size_t i, std::vector<double>& scratch) {
  const ArrayView::Pointer cells = unfenced(i, scratch);
  if (fences_.empty()) return cells;
  if (!table_.sparse)
    std::visit([&](auto* start) { scratch.assign(start, start + table_.cells.columns); }, cells);
  for (const Fence& fence : fences_) {
    if (fence.excludes(scratch[fence.column]))
      scratch[fence.column] = std::numeric_limits<double>::quiet_NaN();
  }
  return scratch.data();
}

ArrayView::Pointer RowReader::unfenced(std::size_t i, std::vector<double>& scratch) {
  const ArrayView& all = table_.cells;
  if (table_.sparse) {
    scratch.assign(all.columns, 0);
    for (const auto& [column, value] : table_.sparse->row(rows_[i], entries_))
      scratch[column] = value;
    return scratch.data();
  }
  const auto place = [&](std::size_t k) {
    if (!table_.stored) return advance(all.data, rows_[k] * all.stride);
    const char* held = table_.stored->find(rows_[k]);
    return table_.stored->cells_at(
        held != nullptr ? held : buffer_.data() + k * table_.stored->row_bytes());
  };
  const std::size_t lookahead = all.columns <= 64 ? 12 : 3;  // A short row is soon used.
  if (i + lookahead < rows_.size() && all.columns > 0) {
    const std::span<const std::byte> ahead = first_lines(place(i + lookahead), all.columns);
    for (std::size_t j = 0; j < ahead.size(); j += 64) __builtin_prefetch(&ahead[j]);
    __builtin_prefetch(&ahead.back());
  }
  return place(i);
}

}  // namespace rankstream::table
