#include "io/merged_cells.h"

#include <algorithm>

namespace rankstream::io {

MergedCells::MergedCells(const std::vector<MergedRange>& ranges,
                         std::function<void(const SheetCell&)> take)
    : take_(std::move(take)) {
  for (const MergedRange& range : ranges) ranges_.insert({{range.row, range.column}, range});
}

void MergedCells::add(const SheetCell& cell) {
  if (cell.row != number_ && !row_.empty()) end_row();
  number_ = cell.row;
  row_[cell.column] = cell;
  if (const auto found = ranges_.find({cell.row, cell.column}); found != ranges_.end()) {
    open_[cell.column] = {found->second, cell};
  } else {
    has_value_ = has_value_ || cell.is_value();
  }
}

void MergedCells::end_row() {
  std::erase_if(open_, [&](const auto& entry) { return entry.second.range.last_row < number_; });
  std::size_t column = 0;
  for (const auto& [first, open] : open_) {
    const std::size_t last = has_value_ && !first_row_ ? open.range.last_column : first;
    for (column = std::max(column, first); column <= last; ++column) row_[column] = open.cell;
  }
  for (auto& [place, cell] : row_) {
    cell.row = number_;
    cell.column = place;
    take_(cell);
  }
  row_.clear();
  first_row_ = has_value_ = false;
}

}  // namespace rankstream::io
