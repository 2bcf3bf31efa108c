#pragma once

#include "rankstream/solve.h"

namespace rankstream::operators {

void check_solve_options(const SolveOptions& options, const Matrix& start);

struct Iteration {
  std::size_t memory = 0;  ///< Of Anderson acceleration.
  double goal = 0;         ///< The error at which to end; no more than the tolerance.
  /// If the points are coefficients, it takes them to vectors as long as the matrices they stand
  /// for.
  const Matrix* metric = nullptr;
  std::function<double(const Matrix&)> merit = {};  ///< No plain step raises it, so no leap may.
};

/// The report's solution is the last iterate.
[[nodiscard]] SolveReport iterate(const MatrixMap& step, Matrix start, const SolveOptions& options,
                                  const Iteration& plan);

}  // namespace rankstream::operators
