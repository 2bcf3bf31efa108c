#pragma once

#include <functional>
#include <vector>

#include "linalg/dense.h"

/// Factorisations in double precision. Values come largest first.
namespace rankstream::linalg {

struct Eigensystem {
  std::vector<double> values;
  Matrix vectors;  ///< One in each row.

  /// The matrix with the same vectors, and with `map` applied to each value.
  [[nodiscard]] Matrix mapped(const std::function<double(double)>& map) const;
  /// The like for a semidefinite matrix, taking values at the level of rounding to 0.
  [[nodiscard]] Matrix power(double exponent) const;
};

/// Of a symmetric matrix.
[[nodiscard]] Eigensystem eigensystem(Matrix matrix);
[[nodiscard]] std::vector<double> eigenvalues(Matrix matrix);

/// matrix = left diag(values) right.
struct Svd {
  Matrix left;
  std::vector<double> values;
  Matrix right;
};

[[nodiscard]] Svd svd(const Matrix& matrix);
[[nodiscard]] std::vector<double> singular_values(const Matrix& matrix);

/// Solves systems with one positive semidefinite matrix. Where it is singular, a ridge at the level
/// of rounding picks one of the solutions.
class PositiveSolver {
 public:
  /// `floor` is the share of each diagonal entry that the ridge starts from.
  explicit PositiveSolver(const Matrix& matrix, double floor = 1e-15);

  /// Replaces `count` right-hand sides, one after another in `rows`, with their solutions.
  void solve(double* rows, std::size_t count) const;

 private:
  Matrix factor_;
};

}  // namespace rankstream::linalg
