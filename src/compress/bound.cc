#include "compress/bound.h"

#include <algorithm>
#include <cmath>

#include "linalg/dense.h"

namespace rankstream::compressing {
namespace {

// `rank` counts from 1.
double order_statistic(std::vector<double>& values, std::size_t rank) {
  const auto place = values.begin() + static_cast<std::ptrdiff_t>(rank - 1);
  std::ranges::nth_element(values, place);
  return *place;
}

}  // namespace

std::vector<double> deviations_of(const Matrix& original, std::span<const double> compressed) {
  std::vector<double> deviations(original.rows);
  for (std::size_t k = 0; k < compressed.size(); ++k) {
    double& own = deviations[k / original.columns];
    own = std::max(own, std::abs(original.values[k] - compressed[k]));
  }
  return deviations;
}

std::vector<double> distances_from_mean(const Matrix& answers) {
  std::vector<double> means(answers.values.size());
  for (std::size_t k = 0; k < means.size(); ++k)
    means[k % answers.columns] += answers.values[k] / static_cast<double>(answers.rows);
  for (std::size_t k = answers.columns; k < means.size(); ++k)
    means[k] = means[k % answers.columns];
  return deviations_of(answers, means);
}

std::size_t rows_needed(double coverage, double risk) {
  return static_cast<std::size_t>(std::min(std::ceil(std::log(risk) / std::log(coverage)), 1e18));
}

// The k-th smallest of n falls short if k or more lie under the true quantile, and that number is
// binomial. Its terms are summed from the top.
double bound_of(std::vector<double> deviations, double coverage, double risk) {
  const auto n = static_cast<double>(deviations.size());
  std::size_t rank = deviations.size();
  double log_term = n * std::log(coverage);
  for (double tail = std::exp(log_term); rank > 1; --rank) {
    const auto k = static_cast<double>(rank);
    log_term += std::log(k / (n - k + 1) * (1 - coverage) / coverage);
    tail += std::exp(log_term);
    if (tail > risk) break;
  }
  return order_statistic(deviations, rank);
}

double quantile_of(std::vector<double> deviations, double share) {
  const double rank = std::ceil(share * static_cast<double>(deviations.size()));
  return order_statistic(deviations, static_cast<std::size_t>(rank));
}

double root_mean_square(std::span<const double> deviations) {
  return linalg::length(deviations) / std::sqrt(static_cast<double>(deviations.size()));
}

}  // namespace rankstream::compressing
