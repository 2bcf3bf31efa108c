#pragma once

#include <lapacke.h>

#include <algorithm>
#include <cstddef>
#include <limits>
#include <vector>

#include "core/text.h"

/// What every call to BLAS and LAPACK needs.
namespace rankstream::linalg {

inline int size(std::size_t count) {
  constexpr std::size_t most = std::numeric_limits<int>::max();
  if (count > most)
    refuse("A matrix has {} rows or columns, past BLAS's {}. Use less.", count, most);
  return static_cast<int>(count);
}

/// BLAS refuses a stride of 0 even for an empty matrix.
inline int leading(std::size_t stride) { return size(std::max<std::size_t>(stride, 1)); }

inline void require_success(int status, const char* routine) {
  if (status != 0) {
    refuse<RunError>("LAPACK's {} failed with status {}. Scale the inputs to an ordinary size.",
                     routine, status);
  }
}

/// In ascending order, from the lower triangle. With job 'V' the columns become the eigenvectors.
/// The quick routine fails to converge on rare matrices, which the older one then takes.
inline std::vector<double> symmetric_eigenvalues(std::vector<double>& matrix, std::size_t side,
                                                 char job) {
  std::vector<double> values(side);
  const std::vector<double> original = matrix;
  int status = LAPACKE_dsyevd(LAPACK_COL_MAJOR, job, 'L', size(side), matrix.data(), leading(side),
                              values.data());
  if (status > 0) {
    matrix = original;
    status = LAPACKE_dsyev(LAPACK_COL_MAJOR, job, 'L', size(side), matrix.data(), leading(side),
                           values.data());
  }
  require_success(status, "dsyevd");
  return values;
}

}  // namespace rankstream::linalg
