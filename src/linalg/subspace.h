#pragma once

#include <cstddef>
#include <vector>

#include "core/matrix.h"

namespace rankstream::linalg {

/// Orthonormal columns whose first k span the first k of `columns`, for every k. Dependent or zero
/// columns are replaced with other directions. There must be no more columns than rows.
[[nodiscard]] FloatMatrix orthonormalize(ConstView columns);

/// `basis`, unchanged, followed by the parts of `candidates` outside it, made orthonormal.
[[nodiscard]] FloatMatrix extend_basis(ConstView basis, ConstView candidates);

struct Directions {
  FloatMatrix vectors;         ///< Orthonormal columns, the strongest first.
  std::vector<double> values;  ///< Every singular value, largest first.
};

/// The `count` leading left singular vectors of `matrix`. Past its rank they are completed to an
/// orthonormal set, so `count` may be anything up to the number of rows.
[[nodiscard]] Directions leading_directions(ConstView matrix, std::size_t count);

/// The least rank whose best approximation has a relative Frobenius error of at most `tolerance`.
[[nodiscard]] std::size_t rank_for(const std::vector<double>& singular_values, double tolerance);

}  // namespace rankstream::linalg
