#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "rankstream/tensor.h"

/// Bounds on the deviation of new rows, from order statistics. They assume nothing but that all
/// rows are drawn alike.
namespace rankstream::compressing {

/// The chance that a reported bound does not hold.
inline constexpr double total_risk = 0.05;

/// For each row, the largest difference between two models' outputs.
[[nodiscard]] std::vector<double> deviations_of(const Matrix& original,
                                                std::span<const double> compressed);

/// The same between each row and their mean.
[[nodiscard]] std::vector<double> distances_from_mean(const Matrix& answers);

/// With fewer rows, even their largest deviation is no bound at this risk.
[[nodiscard]] std::size_t rows_needed(double coverage, double risk);

/// The least of the deviations that is above `coverage` of all new ones, but for a chance of
/// `risk`. If they are too few for that, it is the largest.
[[nodiscard]] double bound_of(std::vector<double> deviations, double coverage, double risk);

/// The least of them that so large a share is within.
[[nodiscard]] double quantile_of(std::vector<double> deviations, double share);
[[nodiscard]] double root_mean_square(std::span<const double> deviations);

}  // namespace rankstream::compressing
