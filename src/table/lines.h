#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <vector>

namespace rankstream::table {

/// The line on which each row of a text file starts. Evenly spaced rows take no room.
class Lines {
 public:
  void push_back(std::size_t line) {
    if (!runs_.empty() && runs_.back().row + 1 == rows_)
      runs_.back().step = line - runs_.back().line;
    if (runs_.empty() || runs_.back().line_of(rows_) != line) runs_.push_back({rows_, line, 1});
    ++rows_;
  }

  [[nodiscard]] std::size_t size() const { return rows_; }
  [[nodiscard]] bool empty() const { return rows_ == 0; }
  [[nodiscard]] std::size_t operator[](std::size_t row) const {
    return std::prev(std::ranges::upper_bound(runs_, row, {}, &Run::row))->line_of(row);
  }

 private:
  struct Run {
    std::size_t row;
    std::size_t line;
    std::size_t step;

    [[nodiscard]] std::size_t line_of(std::size_t later) const {
      return line + (later - row) * step;
    }
  };

  std::vector<Run> runs_;
  std::size_t rows_ = 0;
};

}  // namespace rankstream::table
