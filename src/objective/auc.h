#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "core/communicator.h"

namespace rankstream::objective {

/// The area under the ROC curve, as a mean over some classes or labels. It is exact up to 2^19
/// probabilities. Past that it keeps a random sample of the rows, so that its memory is bounded.
class RocArea {
 public:
  /// `rows` counts those of all processes.
  RocArea(std::size_t columns, std::size_t rows);

  /// `truths` are 0, 1, or NaN where unknown.
  void add(std::size_t row, std::span<const double> probabilities, std::span<const double> truths,
           double weight);
  [[nodiscard]] std::optional<double> finish(Communicator& processes) const;

 private:
  std::size_t columns_;
  std::size_t thinning_;  ///< One row in so many is kept.
  /// For each row: probabilities, whose sign is set where the truth is 0, or NaN; then its weight.
  std::vector<float> kept_;
};

}  // namespace rankstream::objective
