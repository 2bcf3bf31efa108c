#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "core/matrix.h"
#include "train/job.h"

namespace rankstream::training {

// A basis V is features x rank with orthonormal columns. Weights W are features x units.

/// V' W.
[[nodiscard]] FloatMatrix coordinates(ConstView basis, ConstView weights);
/// W += scale * V A.
void add_expansion(ConstView basis, ConstView coefficients, float scale, View weights);
/// Takes the part inside the basis out of W, and returns its coordinates.
FloatMatrix split_off(ConstView basis, View weights);

/// Loads all of this process's rows, on as many threads as a product with `columns` is worth.
void for_each_block(const Job& job, std::size_t columns,
                    const std::function<void(features::Rows, const features::RowBlock&)>& action);
/// out = X m for this process's rows.
void project_rows(const Job& job, ConstView m, View out);
[[nodiscard]] FloatMatrix project_rows(const Job& job, ConstView m);

struct Principal {
  FloatMatrix basis;
  /// outside[k] is the share of the rows' squared length that the first k directions miss.
  std::vector<double> outside;
};

/// The `rank` leading directions of X'X, by `passes` rounds of subspace iteration on a sample.
[[nodiscard]] Principal principal_directions(const Job& job, std::size_t rank, std::size_t passes);

/// What `principal_directions` costs, in multiply-adds.
[[nodiscard]] double principal_cost(const Job& job, std::size_t rank, std::size_t passes);

}  // namespace rankstream::training
