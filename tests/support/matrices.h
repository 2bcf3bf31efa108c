#pragma once

#include <cmath>
#include <cstddef>
#include <vector>

#include "support/support.h"

/// Plain loops on double matrices, which share no code with the library.
namespace rankstream::test {

inline Matrix normal_matrix(Dice& dice, std::size_t rows, std::size_t columns, double size = 1) {
  Matrix matrix{rows, columns};
  for (double& value : matrix.values) value = size * dice.normal();
  return matrix;
}

inline Matrix times(const Matrix& a, const Matrix& b) {
  Matrix product{a.rows, b.columns};
  for (std::size_t i = 0; i < a.rows; ++i) {
    for (std::size_t k = 0; k < a.columns; ++k) {
      for (std::size_t j = 0; j < b.columns; ++j) product(i, j) += a(i, k) * b(k, j);
    }
  }
  return product;
}

inline Matrix plus(Matrix a, double weight, const Matrix& b) {
  for (std::size_t k = 0; k < a.values.size(); ++k) a.values[k] += weight * b.values[k];
  return a;
}

inline double apart(const Matrix& a, const Matrix& b) {
  long double square = 0;
  for (const double gap : plus(a, -1, b).values) square += static_cast<long double>(gap) * gap;
  return static_cast<double>(std::sqrt(square));
}

inline Matrix diagonal(const std::vector<double>& values, std::size_t rows, std::size_t columns) {
  Matrix matrix{rows, columns};
  for (std::size_t k = 0; k < values.size(); ++k) matrix(k, k) = values[k];
  return matrix;
}

/// A reflection, which is orthogonal and mixes every coordinate.
inline Matrix reflection(Dice& dice, std::size_t size) {
  const Matrix v = normal_matrix(dice, size, 1);
  return plus(diagonal(std::vector<double>(size, 1), size, size),
              -2 / std::pow(apart(v, {size, 1}), 2), times(v, {1, size, v.values}));
}

/// The matrices as slices along the last axis.
inline Tensor stacked(const std::vector<Matrix>& slices) {
  Tensor stack{{slices[0].rows, slices[0].columns, slices.size()}};
  for (std::size_t k = 0; k < slices[0].values.size(); ++k) {
    for (const Matrix& slice : slices) stack.values.push_back(slice.values[k]);
  }
  return stack;
}

}  // namespace rankstream::test
