#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/leaves.h"
#include "kernels/newton.h"
#include "trees/lesson.h"

namespace rankstream::trees {

/// Grows one tree after another on a window of rows, always splitting the leaf that gains most.
class Grower {
 public:
  Grower(const Settings& settings, std::size_t window);

  /// The next trees split these of the columns, and see `rows` of them.
  void pack(std::span<const Column> columns, std::span<const std::uint16_t> chosen, Range rows);
  /// The derivatives are those of the packed rows.
  [[nodiscard]] std::vector<kernels::Split> grow(const float* gradients, const float* curvatures,
                                                 std::uint64_t key);

  // These are about the last tree.
  /// For each split, in no particular unit.
  [[nodiscard]] const std::vector<float>& gains() const { return gains_; }
  /// Those that it was grown on.
  [[nodiscard]] std::span<const std::uint32_t> rows_of(std::size_t leaf) const;

 private:
  struct Leaf {
    Range rows;
    std::size_t side;  ///< Which of the two lists has them.
    kernels::Terms total;
    std::size_t histogram = 0;
    kernels::Cut cut = {};
    std::int32_t least = 1;  ///< A floor on the curvature of each side.
  };

  [[nodiscard]] std::span<kernels::Terms> histogram(std::size_t number);
  void fill_children(std::size_t first, std::size_t second);
  void search(std::size_t leaf, std::uint64_t key);

  const Settings& settings_;
  std::size_t count_ = 0;
  std::vector<std::uint16_t> chosen_;
  std::vector<std::uint8_t> bins_;
  std::vector<std::int32_t> lanes_;
  FloatMatrix terms_;
  kernels::PackedRows packed_{};

  std::array<RowList, 2> lists_;
  FloatMatrix histograms_;
  std::size_t histogram_size_ = 0;
  float l2_ = 0;
  std::vector<Leaf> leaves_;
  std::vector<std::pair<float, std::uint32_t>> waiting_;  ///< A heap of gains and leaves.
  std::vector<float> gains_;
};

}  // namespace rankstream::trees
