#pragma once

#include <vector>

#include "core/monitor.h"
#include "rankstream/tensor.h"

namespace rankstream::operators {

struct Quadratic {
  Matrix table;                 ///< B, with c as one more row.
  double curvature;             ///< The largest eigenvalue of B times the Gram matrix.
  std::vector<double> misfits;  ///< At each node, the norm of the matrix by which it misses.
};

/// Fits B a + c to the rows of `coefficients`, for the rows a of `measured`, in the norm of the
/// atoms' `gram`. B is positive semidefinite, and its curvature at most `steepest`.
[[nodiscard]] Quadratic fit_quadratic(const Matrix& measured, const Matrix& coefficients,
                                      const Matrix& gram, double steepest, Monitor& monitor);

}  // namespace rankstream::operators
