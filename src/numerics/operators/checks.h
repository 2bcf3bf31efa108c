#pragma once

#include <string_view>

#include "core/text.h"
#include "numerics/tensor/decompose.h"
#include "rankstream/tensor.h"

/// Averaged operators, their fixed points, and their conversion to low rank.
namespace rankstream::operators {

inline void require_shape(const Matrix& matrix, std::size_t rows, std::size_t columns,
                          std::string_view name) {
  if (matrix.values.size() != matrix.rows * matrix.columns) {
    refuse("{}: is {} x {}, but holds {} values. Give one for each entry.", name, matrix.rows,
           matrix.columns, matrix.values.size());
  }
  if (rows > 0 && (matrix.rows != rows || matrix.columns != columns)) {
    refuse("{}: is {} x {}, but {} x {} is needed.", name, matrix.rows, matrix.columns, rows,
           columns);
  }
}

/// Refuses a matrix that is empty, inconsistent or not finite. With `gaps`, NaN is allowed.
inline void require_usable(const Matrix& matrix, std::string_view name, bool gaps = false) {
  require_shape(matrix, 0, 0, name);
  tensor::require_finite({matrix.values.data(), {matrix.rows, matrix.columns}}, name, gaps);
}

inline void require_same_rows(const Matrix& a, std::string_view a_name, const Matrix& b,
                              std::string_view b_name) {
  require_usable(a, a_name);
  require_usable(b, b_name);
  if (a.rows != b.rows) {
    refuse("{}: has {}, but {} has {}. Give both a row for each example.", b_name,
           counted(b.rows, "row"), a_name, a.rows);
  }
}

}  // namespace rankstream::operators
