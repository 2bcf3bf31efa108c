#include "linalg/subspace.h"

#include <cblas.h>
#include <lapacke.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "linalg/blas_threads.h"
#include "linalg/lapack.h"

namespace rankstream::linalg {
namespace {

template <class T>
std::vector<T> column_major(ConstView matrix) {
  std::vector<T> values(matrix.rows * matrix.columns);
  for (std::size_t j = 0; j < matrix.columns; ++j) {
    for (std::size_t i = 0; i < matrix.rows; ++i) values[j * matrix.rows + i] = matrix(i, j);
  }
  return values;
}

template <class T>
FloatMatrix row_major(const std::vector<T>& values, std::size_t rows, std::size_t columns) {
  FloatMatrix matrix(rows, columns);
  for (std::size_t i = 0; i < rows; ++i) {
    for (std::size_t j = 0; j < columns; ++j) {
      matrix(i, j) = static_cast<float>(values[j * rows + i]);
    }
  }
  return matrix;
}

// Cholesky QR takes a third of the time of Householder's, but squares the condition number. So it
// is done in double precision, and only where that leaves the result as exact as a float.
std::optional<FloatMatrix> cholesky_qr(ConstView columns) {
  const int m = size(columns.rows);
  const int n = size(columns.columns);
  std::vector<double> turned(columns.rows * columns.columns);
  for (std::size_t i = 0; i < columns.rows; ++i)
    std::copy_n(columns.row(i), columns.columns, &turned[i * columns.columns]);
  std::vector<double> factor(columns.columns * columns.columns);
  cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, n, m, 1.0, turned.data(), n, 0.0,
              factor.data(), n);
  double inverse_condition = 0;
  if (LAPACKE_dpotrf(LAPACK_COL_MAJOR, 'L', n, factor.data(), n) != 0 ||
      LAPACKE_dtrcon(LAPACK_COL_MAJOR, '1', 'L', 'N', n, factor.data(), n, &inverse_condition) !=
          0 ||
      inverse_condition < 1e-5)
    return std::nullopt;
  cblas_dtrsm(CblasColMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, n, m, 1.0,
              factor.data(), n, turned.data(), n);
  FloatMatrix q(columns.rows, columns.columns);
  for (std::size_t i = 0; i < columns.rows; ++i) {
    std::transform(&turned[i * columns.columns], &turned[i * columns.columns] + columns.columns,
                   q.view().row(i), [](double x) { return static_cast<float>(x); });
  }
  return q;
}

}  // namespace

FloatMatrix orthonormalize(ConstView columns) {
  if (columns.columns == 0) return {columns.rows, 0};
  const OneBlasThread guard;
  if (std::optional<FloatMatrix> q = cholesky_qr(columns)) return std::move(*q);
  const int m = size(columns.rows);
  const int n = size(columns.columns);
  std::vector<float> reflectors = column_major<float>(columns);
  // The compact WY routines work in matrix products throughout, unlike geqrf and orgqr.
  const int panel = std::min(n, 32);
  std::vector<float> triangles(static_cast<std::size_t>(panel) * columns.columns);
  require_success(
      LAPACKE_sgeqrt(LAPACK_COL_MAJOR, m, n, panel, reflectors.data(), m, triangles.data(), panel),
      "sgeqrt");
  std::vector<float> q(reflectors.size());
  for (std::size_t j = 0; j < columns.columns; ++j) q[j * columns.rows + j] = 1;
  std::vector<float> work(triangles.size());
  require_success(
      LAPACKE_sgemqrt_work(LAPACK_COL_MAJOR, 'L', 'N', m, n, n, panel, reflectors.data(), m,
                           triangles.data(), panel, q.data(), m, work.data()),
      "sgemqrt");
  return row_major(q, columns.rows, columns.columns);
}

FloatMatrix extend_basis(ConstView basis, ConstView candidates) {
  FloatMatrix both(basis.rows, basis.columns + candidates.columns);
  copy(basis, both);
  copy(candidates, both.view().column_range(basis.columns, candidates.columns));
  FloatMatrix extended = orthonormalize(both);
  copy(basis, extended);
  return extended;
}

// The eigenvectors of the smaller Gram matrix cost a fraction of an SVD. Forming it squares the
// condition number, which double precision absorbs for a matrix that is only good to single.
Directions leading_directions(ConstView matrix, std::size_t count) {
  const OneBlasThread guard;
  const bool tall = matrix.rows > matrix.columns;
  const std::size_t side = std::min(matrix.rows, matrix.columns);
  const int m = size(matrix.rows);
  const int n = size(side);
  const std::vector<double> a = column_major<double>(matrix);
  std::vector<double> gram(side * side);
  cblas_dsyrk(CblasColMajor, CblasLower, tall ? CblasTrans : CblasNoTrans, n,
              tall ? m : size(matrix.columns), -1.0, a.data(), m, 0.0, gram.data(), n);
  // Of the negated Gram matrix, so that LAPACK's ascending order puts the strongest first.
  std::vector<double> values = symmetric_eigenvalues(gram, side, 'V');
  for (double& value : values) value = std::sqrt(std::max(-value, 0.0));
  if (!tall) return {row_major(gram, matrix.rows, count), values};

  const std::size_t found = std::min(count, side);
  std::vector<double> vectors(matrix.rows * count);
  const double unit = values[0] > 0 ? 1 / values[0] : 0;
  // Down to this size, the vectors are orthogonal to single precision as they are.
  const bool clear = count == found && count > 0 && values[count - 1] > 1e-4 * values[0];
  for (std::size_t k = 0; clear && k < count; ++k)
    cblas_dscal(n, values[0] / values[k], &gram[k * side], 1);
  cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, m, size(found), n, unit, a.data(), m,
              gram.data(), n, 0.0, vectors.data(), m);
  FloatMatrix directions = row_major(vectors, matrix.rows, count);
  return {clear ? std::move(directions) : orthonormalize(directions), values};
}

std::size_t rank_for(const std::vector<double>& singular_values, double tolerance) {
  double total = 0;
  for (const double value : singular_values) total += value * value;
  double lost = 0;
  std::size_t rank = singular_values.size();
  for (; rank > 0; --rank) {
    lost += singular_values[rank - 1] * singular_values[rank - 1];
    if (lost > tolerance * tolerance * total) break;
  }
  return rank;
}

}  // namespace rankstream::linalg
