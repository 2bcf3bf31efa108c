#include <algorithm>
#include <utility>

#include "core/shape.h"
#include "core/text.h"
#include "io/idx.h"
#include "io/limits.h"
#include "io/npy.h"
#include "io/unicode.h"
#include "table/column_source.h"
#include "table/formats.h"
#include "table/stored_cells.h"

namespace rankstream::table {
namespace {

// A column of NumPy's texts, which are code points or bytes that zeros pad to one length.
class PaddedTexts final : public ColumnCells {
 public:
  PaddedTexts(const io::Bytes& bytes, const io::PackedArray& layout, std::size_t column)
      : bytes_(&bytes), layout_(&layout), column_(column) {}

  bool numbers(Range /*rows*/, double* /*out*/, std::size_t /*step*/) const override {
    return false;
  }

  [[nodiscard]] std::string_view text(std::size_t row, std::string& scratch) const override {
    const std::vector<std::size_t>& shape = layout_->shape;
    const std::size_t index =
        layout_->column_major ? column_ * shape[0] + row : row * shape[1] + column_;
    const std::size_t offset = layout_->offset + index * layout_->item_bytes;
    bytes_->reached(offset);
    const std::string_view cell = bytes_->view().substr(offset, layout_->item_bytes);
    if (layout_->type == 'U') {
      std::vector<std::uint32_t> points(cell.size() / 4);
      std::ranges::copy(cell, reinterpret_cast<char*>(points.data()));
      for (std::uint32_t& point : points)
        point = layout_->big_endian ? __builtin_bswap32(point) : point;
      return scratch = io::from_code_points(points);
    }
    return scratch = io::to_utf8(cell.substr(0, cell.find_last_not_of('\0') + 1));
  }

 private:
  const io::Bytes* bytes_;
  const io::PackedArray* layout_;
  std::size_t column_;
};

class TextArray final : public ColumnSource {
 public:
  TextArray(const io::Bytes& bytes, io::PackedArray layout, const std::string& source)
      : layout_(std::move(layout)) {
    if (layout_.shape.size() == 1) layout_.shape.push_back(1);
    if (layout_.shape.size() != 2)
      refuse("{}: holds texts, but not in one or two axes. Save a row for each example.", source);
    if (saturating_product(entries(layout_.shape), layout_.item_bytes) !=
        bytes.size() - layout_.offset)
      refuse(
          "{}: is cut short or corrupt, for its size is not what its header promises. Save the "
          "array again.",
          source);
    require_shape(layout_.shape[0], layout_.shape[1], source);
    expected_rows = layout_.shape[0];
    columns.assign(layout_.shape[1], {.type = TypedColumn::Type::text});
    for (std::size_t j = 0; j < columns.size(); ++j) cells_.emplace_back(bytes, layout_, j);
  }

  void scan(std::span<const std::size_t> chosen, const Take& take) override {
    std::vector<const ColumnCells*> cells(chosen.size());
    std::ranges::transform(chosen, cells.begin(), [&](std::size_t j) { return &cells_[j]; });
    take(expected_rows, cells);
  }

 private:
  io::PackedArray layout_;
  std::vector<PaddedTexts> cells_;
};

}  // namespace

Table read_array(io::Bytes bytes, const Request& request, const std::string& source,
                 std::shared_ptr<const Table> labels) {
  const std::string head = bytes.head();
  const io::PackedArray layout = io::is_npy(head) ? io::npy_layout(head, source, /*texts=*/true)
                                                  : io::idx_layout(head, source);
  if (layout.type == 'U' || layout.type == 'S') {
    TextArray texts(bytes, layout, source);
    return read_columns(texts, request,
                        {.source = source,
                         .labels = std::move(labels),
                         .description = "npy, " + shape_text(layout.shape) + " texts"});
  }
  Table table = unpack_table(std::move(bytes), layout, source);
  table.labels = std::move(labels);
  table.description.insert(0, io::is_npy(head) ? "npy, " : "IDX, ");
  hold_rows(table, share(table.rows(), request.parts, request.part));
  return retyped(std::move(table), request);
}

}  // namespace rankstream::table
