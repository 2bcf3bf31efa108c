#include "table/stored_cells.h"

#include <algorithm>
#include <atomic>
#include <utility>
#include <vector>

#include "core/interrupt.h"
#include "core/shape.h"
#include "io/spool.h"

namespace rankstream::table {
namespace {

std::size_t next_serial() {
  static std::atomic<std::size_t> made = 0;
  return ++made;
}

// A column's place among the columns of a file whose first axis runs quickest.
std::size_t place_in_file(const io::PackedArray& layout, std::size_t column) {
  std::size_t place = 0;
  for (std::size_t axis = layout.shape.size() - 1; axis > 0; --axis) {
    place = place * layout.shape[axis] + column % layout.shape[axis];
    column /= layout.shape[axis];
  }
  return place;
}

}  // namespace

StoredCells::StoredCells(io::Bytes bytes, io::PackedArray layout, std::string_view source)
    : bytes_(std::move(bytes)),
      layout_(std::move(layout)),
      unpacking_(io::unpacking_for(layout_, bytes_.size(), source)),
      shape_{unpacking_.kept, layout_.shape[0], entries(std::span(layout_.shape).subspan(1))},
      serial_(next_serial()) {}

ArrayView::Pointer StoredCells::cells_at(const void* memory) const {
  return std::visit([&]<class T>(T*) { return ArrayView::Pointer(static_cast<T*>(memory)); },
                    shape_.data);
}

void StoredCells::hold(Range rows) {
  const std::size_t size = rows.count * row_bytes();
  if (size > bytes_.room() && !layout_.column_major) return;
  if (size <= bytes_.room()) io::require_room(size, "The array");
  io::Spool spool(bytes_.room(), size);
  const std::size_t block = std::max<std::size_t>(4 * mebibyte / row_bytes(), 1);
  for (std::size_t done = 0; done < rows.count; done += block) {
    Interrupt::poll();
    const Range some{rows.first + done, std::min(block, rows.count - done)};
    read(some, spool.extend(some.count * row_bytes()).data());
  }
  held_ = std::move(spool).finish();
  held_rows_ = rows;
  if (rows.count == shape_.rows) bytes_ = {};
}

const char* StoredCells::find(std::size_t row) const {
  if (!held_.in_memory() || !held_rows_.contains(row)) return nullptr;
  return &held_.view()[(row - held_rows_.first) * row_bytes()];
}

void StoredCells::read(Range rows, char* out) const {
  const std::size_t count = rows.count * shape_.columns;
  const std::size_t offset = layout_.offset + rows.first * shape_.columns * layout_.item_bytes;
  if (held_rows_.contains(rows.first) && rows.end() <= held_rows_.end()) {
    held_.copy((rows.first - held_rows_.first) * row_bytes(), {out, rows.count * row_bytes()});
  } else if (layout_.column_major) {
    read_columns(rows, out);
  } else if (unpacking_.is_plain) {
    bytes_.copy(offset, {out, rows.count * row_bytes()});
  } else {
    std::vector<char> raw(count * layout_.item_bytes);
    bytes_.copy(offset, raw);
    unpacking_.convert(raw.data(), layout_.big_endian, count, out, 1);
  }
}

void StoredCells::read_columns(Range rows, char* out) const {
  std::vector<char> raw(rows.count * layout_.item_bytes);
  for (std::size_t j = 0; j < shape_.columns; ++j) {
    const std::size_t first = place_in_file(layout_, j) * shape_.rows + rows.first;
    bytes_.copy(layout_.offset + first * layout_.item_bytes, raw);
    unpacking_.convert(raw.data(), layout_.big_endian, rows.count, out + j * unpacking_.kept_bytes,
                       shape_.columns);
  }
}

double StoredCells::at(std::size_t row, std::size_t column) const {
  if (const char* cells = find(row)) return cell_at(cells_at(cells), column);
  struct Block {
    std::size_t serial = 0;
    Range rows;
    io::Bytes cells;
  };
  static thread_local Block last;
  if (last.serial != serial_ || !last.rows.contains(row)) {
    const bool scanning = last.serial == serial_ && row - last.rows.end() < 8;
    const std::size_t end = held_rows_.contains(row) ? held_rows_.end() : shape_.rows;
    const std::size_t ahead = scanning ? mebibyte / 8 / row_bytes() : 0;
    last.serial = 0;
    last.rows = {row, std::min(ahead + 1, end - row)};
    last.cells.resize(last.rows.count * row_bytes());
    Interrupt::poll();
    read(last.rows, last.cells.data());
    last.serial = serial_;
  }
  return cell_at(cells_at(last.cells.data()), (row - last.rows.first) * shape_.columns + column);
}

void attach_cells(io::Bytes bytes, const io::PackedArray& layout, Table& table) {
  const bool usable = bytes.in_memory() &&
                      io::unpacking_for(layout, bytes.size(), table.source).is_plain &&
                      !layout.column_major && layout.offset % layout.item_bytes == 0;
  const char* start = usable ? bytes.data() + layout.offset : nullptr;
  const auto stored = std::make_shared<StoredCells>(std::move(bytes), layout, table.source);
  table.cells = stored->shape();
  table.cells.data = stored->cells_at(start);
  table.owner = stored;
  table.stored = usable ? nullptr : stored;
}

void hold_rows(Table& table, Range rows) {
  if (!table.stored) return;
  table.stored->hold(rows);
  if (rows.count < table.rows() || table.stored->find(0) == nullptr) return;
  table.cells.data = table.stored->cells_at(table.stored->find(0));
  table.stored.reset();
}

Table unpack_table(io::Bytes bytes, const io::PackedArray& layout, const std::string& source) {
  if (layout.shape.empty()) {
    refuse("{}: holds a single number. Save an array with a row for each example.", source);
  }
  static_cast<void>(io::unpacking_for(layout, bytes.size(), source));
  Table table = numeric_table(
      source, {.rows = layout.shape[0], .columns = entries(std::span(layout.shape).subspan(1))});
  attach_cells(std::move(bytes), layout, table);
  table.images = layout.shape.size() > 2;
  table.description = shape_text(layout.shape);
  return table;
}

}  // namespace rankstream::table
