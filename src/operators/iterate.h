#pragma once

#include "rankstream/solve.h"

namespace rankstream::operators {

void check_solve_options(const SolveOptions& options, const Matrix& start);

/// Fixed-point iteration with `memory` iterates of Anderson acceleration. The report's solution is
/// the last iterate. If the points are coefficients, `metric` takes them to vectors as long as the
/// matrices that they stand for.
[[nodiscard]] SolveReport iterate(const MatrixMap& step, Matrix start, const SolveOptions& options,
                                  std::size_t memory, const Matrix* metric = nullptr);

/// Turns the last iterate into the solution, and takes its objective.
void conclude(const Operator& op, SolveReport& report);

}  // namespace rankstream::operators
