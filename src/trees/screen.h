#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/leaves.h"
#include "trees/lesson.h"

namespace rankstream::trees {

/// Draws the columns for each tree. Those that have gained little when they were drawn are drawn
/// less often, so that useless ones cost little.
class Screen {
 public:
  Screen(std::span<const Column> columns, const Settings& settings);

  /// Empty if no column can be split.
  [[nodiscard]] const std::vector<std::uint16_t>& draw(std::uint64_t key);
  /// For a tree on the columns that were drawn last.
  void record(std::span<const kernels::Split> splits, std::span<const float> gains);

  /// For each column, its recent shares of the trees' gains.
  [[nodiscard]] const std::vector<double>& gains() const { return gains_; }

 private:
  [[nodiscard]] double merit(std::size_t column) const;

  std::span<const Column> columns_;
  std::vector<std::uint16_t> offered_;
  std::size_t count_;
  bool wide_;  ///< Then merit counts squared, or the many would drown the few.
  std::vector<std::uint16_t> drawn_;
  std::vector<double> gains_;
  std::vector<double> trees_;
};

}  // namespace rankstream::trees
