#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "objective/objective.h"

/// Learning trees from columns of bins.
namespace rankstream::trees {

struct Column {
  const std::uint8_t* bins = nullptr;  ///< Null if there are none.
  std::uint8_t top = 0;                ///< The highest bin; 0 if it is not to be split.
  bool ordered = true;                 ///< If not, a split takes one bin apart.
  bool gaps = false;
  bool derived = false;  ///< It comes from several of the table's columns.
  int direction =
      0;  ///< 1 if boosted outputs must never fall as its bin rises; -1 for the reverse.
};

/// What some trees learn from. All arrays of rows are padded to whole blocks, and outlive it.
struct Lesson {
  const objective::Objective* objective;
  std::span<const Column> columns;
  ConstView targets;             ///< Outputs x rows. Classes are indicators.
  const float* weights;          ///< Null if all are 1.
  const std::uint8_t* training;  ///< 1 for the rows to learn from, and else 0.
  /// One tree sees one window of rows, each of which is a fair sample.
  std::size_t window;
  std::vector<double> means = {};  ///< Of the training rows' targets.
  std::vector<double> start = {};  ///< The scores of the best constant.
  bool masked = false;             ///< Some targets are NaN.

  [[nodiscard]] std::size_t outputs() const { return targets.rows; }
  [[nodiscard]] std::size_t rows() const { return targets.columns; }
  [[nodiscard]] std::size_t windows() const { return divide_up(rows(), window); }
};

struct Settings {
  bool forest = false;  ///< Independent trees are averaged. Else each corrects those before it.
  bool random = false;  ///< A node tries one random threshold for each column.
  bool derived = true;
  std::size_t leaves = 31;
  std::size_t leaf_rows = 5;  ///< About the fewest in a leaf. There are never fewer than two.
  double rate = 0.05;
  /// The rate starts at `first_rate`, and takes so many trees to rise. Noisy targets are fitted
  /// within a few hundred, and gain most from short steps.
  std::size_t warmup = 0;
  double first_rate = 0.01;
  double l2 = 1;
  double row_share = 1;
  double focus = 0;  ///< As in kernels::Bag.
  double column_share = 1;
  std::size_t most_columns = 32;
  std::size_t trees_per_draw = 1;  ///< So many trees share one sample of the columns.
};

}  // namespace rankstream::trees
