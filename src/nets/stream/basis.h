#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "core/matrix.h"
#include "nets/stream/context.h"

namespace rankstream::stream {

// A basis V is features x rank with orthonormal columns. Weights W are features x units.

/// V' W.
[[nodiscard]] FloatMatrix coordinates(ConstView basis, ConstView weights);
/// W += scale * V A.
void add_expansion(ConstView basis, ConstView coefficients, float scale, View weights);
/// Takes the part inside the basis out of W, and returns its coordinates.
FloatMatrix split_off(ConstView basis, View weights);

/// The product of this process's rows with `m`, which must outlive it. It is taken in integers
/// where the run allows that, unless it is to be `exact`.
[[nodiscard]] encode::RowProduct row_product(const TrainContext& context, ConstView m, bool exact);
/// Shares this process's rows out among as many threads as a product with `columns` is worth.
void for_each_part(const TrainContext& context, std::size_t columns,
                   const std::function<void(Rows)>& action);
/// out = X m for this process's rows.
void project_rows(const TrainContext& context, ConstView m, View out, bool exact = false);
[[nodiscard]] FloatMatrix project_rows(const TrainContext& context, ConstView m,
                                       bool exact = false);

struct Principal {
  FloatMatrix basis;
  /// outside[k] is the share of the rows' squared length that the first k directions miss.
  std::vector<double> outside;
};

/// The `rank` leading directions of X'X, by `passes` rounds of subspace iteration on a sample.
[[nodiscard]] Principal principal_directions(const TrainContext& context, std::size_t rank,
                                             std::size_t passes);

/// The same basis, or the leading columns of the data's own projection if that has enough.
[[nodiscard]] FloatMatrix leading_basis(const TrainContext& context, std::size_t rank,
                                        std::size_t passes);

/// The context's data with a projection on its `rank` principal directions, for trainers to share.
[[nodiscard]] PreparedData with_projection(const TrainContext& context, std::size_t rank,
                                           std::size_t passes = 2);

/// What `principal_directions` costs, in multiply-adds.
[[nodiscard]] double principal_cost(const Workload& context, std::size_t rank, std::size_t passes);

}  // namespace rankstream::stream
