#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/rows.h"
#include "kernels/leaves.h"

namespace rankstream::model {

inline constexpr std::size_t most_leaves = 32768;

/// One tree, as its splits in the order in which they were made.
class Tree {
 public:
  /// Each split must name a leaf that exists by then. `values` has all the leaves of one output,
  /// and then those of the next.
  Tree(std::vector<kernels::Split> splits, std::vector<float> values);

  [[nodiscard]] const std::vector<kernels::Split>& splits() const { return splits_; }
  [[nodiscard]] const std::vector<float>& values() const { return values_; }
  [[nodiscard]] std::size_t leaves() const { return splits_.size() + 1; }
  [[nodiscard]] std::span<const float> values_of(std::size_t output) const {
    return std::span(values_).subspan(output * leaves(), leaves());
  }
  [[nodiscard]] const kernels::Children& children(std::size_t split) const {
    return children_[split];
  }

  /// Adds the values for `rows` of some columns of bins to `scores`, which is outputs x rows. The
  /// columns and the scores must have room for whole blocks of rows.
  void add_values(const std::uint8_t* const* columns, Rows rows, View scores) const;

 private:
  void walk(const std::uint8_t* const* columns, Rows rows, View scores) const;

  std::vector<kernels::Split> splits_;
  std::vector<float> values_;
  std::vector<kernels::Children> children_;
};

/// The same for all the trees. A few rows go through the trees side by side.
void add_values(std::span<const std::shared_ptr<const Tree>> trees,
                const std::uint8_t* const* columns, Rows rows, View scores);

}  // namespace rankstream::model
