#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "model/trees.h"
#include "trees/grower.h"
#include "trees/screen.h"

namespace rankstream::trees {

/// Adds trees to a boosted sum or to a forest, on one thread. With several outputs, a tree's splits
/// follow one mixture of them, and its leaves have a value for each.
class Planter : Immovable {
 public:
  /// `watched` are the rows that `add_watched` scores. All must outlive it.
  Planter(const Lesson& lesson, const Settings& settings, const RowList& watched,
          std::uint64_t seed);

  /// Goes on until there are `trees`. Returns false as soon as `go_on` does.
  bool grow_to(std::size_t trees, const std::function<bool()>& go_on);

  [[nodiscard]] const model::TreeSum& sum() const { return sum_; }
  [[nodiscard]] const Screen& screen() const { return screen_; }
  /// Adds the watched rows' scores to rows x outputs.
  void add_watched(View scores);

  /// What it needs only while it grows.
  [[nodiscard]] static std::size_t working_bytes(const Settings& settings, std::size_t window,
                                                 std::size_t outputs);

 private:
  struct Bench;

  [[nodiscard]] Range rows_of(std::size_t window) const;
  void catch_up(std::size_t window);
  void enter(std::size_t window, Bench& bench);
  [[nodiscard]] std::vector<kernels::Split> split(Bench& bench, std::uint64_t key);
  [[nodiscard]] std::vector<float> boost(const std::vector<kernels::Split>& splits, Bench& bench);
  [[nodiscard]] std::vector<float> average(std::size_t leaves, const Bench& bench) const;

  const Lesson& lesson_;
  const Settings& settings_;
  const RowList& watched_;
  std::uint64_t seed_;
  bool monotone_ = false;
  std::vector<const std::uint8_t*> columns_;
  Screen screen_;
  model::TreeSum sum_;
  FloatMatrix scores_;                ///< Outputs x rows; of a forest, the watched rows' sums.
  std::vector<std::size_t> applied_;  ///< For each window, the trees that its scores include.
};

}  // namespace rankstream::trees
