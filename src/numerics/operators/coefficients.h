#pragma once

#include "numerics/operators/low_rank.h"

namespace rankstream::operators {

/// Every iterate of a converted operator is z[0] start + sum(z[k] atom k). This takes steps on z,
/// from inner products that it finds once.
class Coefficients {
 public:
  /// `op` must outlive it, and its form must not be projected.
  Coefficients(const LowRankOperator::Contents& op, const Matrix& start);

  /// The z of the start, as one row.
  [[nodiscard]] Matrix origin() const;
  /// Takes z to a vector that is as long as the matrix it stands for.
  [[nodiscard]] const Matrix& metric() const { return metric_; }
  /// Also gives the distance of z from the domain.
  [[nodiscard]] Matrix step(const Matrix& z, double& distance) const;
  [[nodiscard]] Matrix expand(const Matrix& z, Matrix start) const;

 private:
  const LowRankOperator::Contents& op_;
  Matrix gram_;  ///< Of the start and the atoms.
  Matrix metric_;
  // x - center is z[0] (start - center) + (z[0] - 1) center + the atoms, whose products lose less
  // to rounding than those of x and the center. These are among those parts, and with the anchors.
  Matrix offset_gram_;
  Matrix anchor_products_;
};

}  // namespace rankstream::operators
