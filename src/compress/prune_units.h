#pragma once

#include <cstddef>
#include <vector>

#include "compress/survey.h"

namespace rankstream::compressing {

/// Takes a hidden layer's units away one by one, each time the one whose loss costs least. The
/// others take over what they can of its work, by least squares: this is Hassibi and Stork's
/// optimal brain surgeon. A monotone network could not keep its signs that way, so there a unit
/// becomes its mean.
class UnitPruner {
 public:
  UnitPruner(const Student& student, const Survey& survey, std::size_t layer);

  [[nodiscard]] const std::vector<std::size_t>& kept() const { return kept_; }
  /// What the next removal would add to the loss. Infinite if too few are left.
  [[nodiscard]] double next_cost() const { return cost_; }
  void remove_next();
  /// The next layer's biases and weights, with a row for each unit that is kept.
  [[nodiscard]] FloatMatrix next_layer() const;

 private:
  void find_next();

  const Survey::Layer& values_;
  const std::vector<double>& curvature_;
  Matrix precision_;
  Matrix weights_;
  std::vector<double> mean_sums_;
  std::vector<std::size_t> kept_;
  std::size_t next_ = 0;
  double cost_ = 0;
};

}  // namespace rankstream::compressing
