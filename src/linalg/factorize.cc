#include "linalg/factorize.h"

#include <lapacke.h>

#include <algorithm>
#include <cmath>

#include "linalg/lapack.h"
#include "linalg/parallel.h"

// LAPACK sees a row-major matrix as its transpose. Asking it for row-major would copy everything.
namespace rankstream::linalg {
namespace {

// Of the negated matrix, so that LAPACK's ascending order puts the largest first.
std::vector<double> diagonalize(Matrix& matrix, char job) {
  const OneBlasThread guard;
  for (double& value : matrix.values) value = -value;
  std::vector<double> values = symmetric_eigenvalues(matrix.values, matrix.rows, job);
  for (double& value : values) value = -value;
  return values;
}

// The quick routine fails to converge on rare matrices, which the older one then takes.
Svd run_svd(const Matrix& matrix, char job) {
  const OneBlasThread guard;
  const std::size_t rank = std::min(matrix.rows, matrix.columns);
  const std::size_t kept = job == 'N' ? 0 : rank;
  Svd found{{matrix.rows, kept}, std::vector<double>(rank), {kept, matrix.columns}};
  const int m = size(matrix.columns);
  const int n = size(matrix.rows);
  std::vector<double> work = matrix.values;
  if (LAPACKE_dgesdd(LAPACK_COL_MAJOR, job, m, n, work.data(), m, found.values.data(),
                     found.right.values.data(), m, found.left.values.data(), leading(rank)) != 0) {
    work = matrix.values;
    std::vector<double> unconverged(rank);
    require_success(LAPACKE_dgesvd(LAPACK_COL_MAJOR, job, job, m, n, work.data(), m,
                                   found.values.data(), found.right.values.data(), m,
                                   found.left.values.data(), leading(rank), unconverged.data()),
                    "dgesvd");
  }
  return found;
}

}  // namespace

Matrix Eigensystem::mapped(const std::function<double(double)>& map) const {
  std::vector<double> factors(values.size());
  std::ranges::transform(values, factors.begin(), map);
  Matrix scaled = vectors;
  scale_rows(scaled, factors);
  return multiply(Block(vectors).t(), scaled);
}

Matrix Eigensystem::power(double exponent) const {
  return mapped([&](double value) {
    return value > 1e-14 * values[0] && value > 0 ? std::pow(value, exponent) : 0;
  });
}

Eigensystem eigensystem(Matrix matrix) {
  std::vector<double> values = diagonalize(matrix, 'V');
  return {std::move(values), std::move(matrix)};
}

std::vector<double> eigenvalues(Matrix matrix) { return diagonalize(matrix, 'N'); }

Svd svd(const Matrix& matrix) { return run_svd(matrix, 'S'); }

std::vector<double> singular_values(const Matrix& matrix) { return run_svd(matrix, 'N').values; }

PositiveSolver::PositiveSolver(const Matrix& matrix, double floor) {
  const OneBlasThread guard;
  int status = 1;
  for (double ridge = floor * static_cast<double>(matrix.rows); status != 0; ridge *= 100) {
    if (ridge > 100) require_success(status, "dpotrf");
    factor_ = matrix;
    for (std::size_t i = 0; i < matrix.rows; ++i) {
      factor_(i, i) = matrix(i, i) > 0 ? matrix(i, i) * (1 + ridge) : 1;
    }
    status = LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', size(matrix.rows), factor_.values.data(),
                                 leading(matrix.rows));
  }
}

void PositiveSolver::solve(double* rows, std::size_t count) const {
  const OneBlasThread guard;
  const std::size_t n = factor_.rows;
  in_ranges(count, static_cast<double>(count * n * n), [&](Range part) {
    require_success(
        LAPACKE_dpotrs_work(LAPACK_COL_MAJOR, 'L', size(n), size(part.count), factor_.values.data(),
                            leading(n), rows + part.first * n, leading(n)),
        "dpotrs");
  });
}

}  // namespace rankstream::linalg
