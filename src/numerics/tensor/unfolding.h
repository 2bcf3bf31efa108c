#pragma once

#include <cstddef>
#include <vector>

#include "core/monitor.h"
#include "linalg/factorize.h"
#include "numerics/tensor/entries.h"

namespace rankstream::tensor {

/// The singular values and vectors of a tensor's unfoldings, in which one axis is set against all
/// the others. They bound its rank from below, and compress it.
class Unfoldings {
 public:
  /// The tensor must outlive this. An unfolding that is large on both sides is left out.
  Unfoldings(TensorView x, bool with_vectors, Monitor& monitor);
  /// For a long axis it has no vectors, and only bounds on the values.
  Unfoldings(const Entries& sparse, Monitor& monitor);

  /// No CP model of a lower rank is within `error` of the tensor, in the Frobenius norm.
  [[nodiscard]] std::size_t least_rank(double error) const;

  /// Up to `count` leading directions of the fibres along `axis`, one in each row; none if the
  /// axis was left out.
  [[nodiscard]] Matrix directions(std::size_t axis, std::size_t count) const;

 private:
  TensorView x_;
  std::vector<linalg::Eigensystem> grams_;  ///< Of each unfolding's shorter side.
  double rounding_ = 0;  ///< What an eigenvalue may be off by, as a share of the largest.
};

/// No CP model of a lower rank has every slice within `error`, going by the largest slices alone.
[[nodiscard]] std::size_t least_rank_of_slices(const TensorView& x,
                                               const std::vector<double>& squares, double error,
                                               Monitor& monitor);

}  // namespace rankstream::tensor
