#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "fit/fit_data.h"

namespace rankstream::fitting {

/// Running sums of one fold's targets, for each level of a category.
class LevelSums {
 public:
  /// `levels` has one below `count` for each row. Each level starts with `prior_rows` of the mean.
  LevelSums(const FitData& data, std::size_t fold, std::span<const std::uint32_t> levels,
            std::size_t count, double prior_rows)
      : data_(data),
        own_(data.fold_targets[fold]),
        fold_(data.folds.all[fold]),
        levels_(levels),
        outputs_(data.model.encoder.statistics_width - 1),
        prior_rows_(prior_rows),
        sums_(count * outputs_) {
    for (std::size_t k = 0; k < outputs_; ++k)
      units_.push_back(data.objective().link() == Activation::identity
                           ? 1
                           : 1 / std::sqrt(data.objective().variance(own_.means[k]) + 1e-3));
  }

  /// Calls `use(row)` for each training row while the sums leave out its own part, or under a time
  /// order all but the earlier parts. After that they hold all the training rows.
  template <class Use>
  void for_training_rows(const Use& use) {
    const bool ordered = data_.folds.in_time_order;
    if (!ordered) add_all();
    std::vector<RowList> parts(data_.folds.part_count);
    for (const std::uint32_t row : fold_.training) parts[data_.folds.parts[row]].push_back(row);
    for (const RowList& rows : parts) {
      if (!ordered) add(rows, -1);
      for (const std::uint32_t row : rows) use(row);
      add(rows, 1);
    }
  }
  void add_all() { add(fold_.training, 1); }

  /// How far the level's smoothed mean lies from the overall one, in deviations of the target. It
  /// is 0 for a lone row, whose target it would give away.
  [[nodiscard]] float shift(std::size_t level, std::size_t output) const {
    const Sum& sum = sums_[level * outputs_ + output];
    return sum.rows < 2
               ? 0
               : static_cast<float>(units_[output] * sum.deviation / (sum.weight + prior_rows_));
  }
  /// From 0 to 1, and 1/2 at 20 rows. They are brought to what they would be in all the data, so
  /// that it means the same everywhere.
  [[nodiscard]] float frequency(std::size_t level) const {
    const Sum& sum = sums_[level * outputs_];
    const double count = std::max(sum.weight, 0.0) * static_cast<double>(data_.rows.size());
    return sum.rows < 2 ? 0 : static_cast<float>(count / (count + 20 * rows_));
  }

 private:
  struct Sum {
    double deviation = 0;
    double weight = 0;
    int rows = 0;
  };

  void add(std::span<const std::uint32_t> rows, int sign) {
    for (const std::uint32_t row : rows) {
      data_.targets.for_each(row, outputs_, [&](std::size_t k, double target, double weight) {
        Sum& sum = sums_[levels_[row] * outputs_ + k];
        sum.deviation += sign * weight * (target - own_.means[k]);
        sum.weight += sign * weight;
        sum.rows += sign;
      });
    }
    rows_ += sign * static_cast<double>(rows.size());
  }

  const FitData& data_;
  const FoldTargets& own_;
  const Fold& fold_;
  std::span<const std::uint32_t> levels_;
  std::size_t outputs_;
  double prior_rows_;
  std::vector<double> units_;
  std::vector<Sum> sums_;
  double rows_ = 0;
};

}  // namespace rankstream::fitting
