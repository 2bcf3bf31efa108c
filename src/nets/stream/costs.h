#pragma once

#include <cstddef>

#include "model/parameters.h"
#include "rankstream/train.h"

namespace rankstream::stream {

/// Work per row, in multiply-adds or their equivalent. Every choice between streamed and dense
/// steps rests on these counts and never on a clock, so that runs repeat and processes agree.
class Costs {
 public:
  Costs(const model::Parameters& dense, const TrainSettings& settings, bool integers = false);

  [[nodiscard]] std::size_t features() const { return features_; }
  /// One row of a step whose first layer has `width` inputs, with its share of the update.
  [[nodiscard]] double step(std::size_t width) const {
    return per_input_ * static_cast<double>(width) + rest_;
  }
  [[nodiscard]] double dense_step() const { return step(features_); }
  /// A step at `rank` as a share of a dense one.
  [[nodiscard]] double share(std::size_t rank) const { return step(rank) / dense_step(); }
  /// One full row times a matrix of `columns` columns.
  [[nodiscard]] double product(std::size_t columns) const;
  /// The same where it is a projection, which may be taken in integers.
  [[nodiscard]] double projection(std::size_t columns) const;
  [[nodiscard]] bool in_integers() const { return integers_; }

 private:
  std::size_t features_;
  bool integers_;
  double per_input_;
  double rest_;
};

}  // namespace rankstream::stream
