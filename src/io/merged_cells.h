#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "io/workbook.h"

namespace rankstream::io {

/// Passes the cells of a sheet on, with the first cell of each merged range repeated in the others.
/// A range adds no row, and it fills its further columns only beside a number or a date, since a
/// title or a note that filled its row would pass for a header or for data.
class MergedCells {
 public:
  MergedCells(const std::vector<MergedRange>& ranges, std::function<void(const SheetCell&)> take);

  void add(const SheetCell& cell);
  /// Must follow the last cell.
  void end_row();

 private:
  struct Open {
    MergedRange range;
    SheetCell cell;
  };

  std::map<std::pair<std::size_t, std::size_t>, MergedRange> ranges_;  ///< By row and column.
  std::function<void(const SheetCell&)> take_;
  std::map<std::size_t, Open> open_;      ///< By first column.
  std::map<std::size_t, SheetCell> row_;  ///< By column.
  std::size_t number_ = 0;
  bool first_row_ = true;
  bool has_value_ = false;
};

}  // namespace rankstream::io
