#include "compress/prune_units.h"

#include <cmath>
#include <numeric>

#include "linalg/factorize.h"

namespace rankstream::compressing {

UnitPruner::UnitPruner(const Student& student, const Survey& survey, std::size_t layer)
    : values_(survey.hidden[layer]),
      curvature_(survey.curvatures[layer + 1]),
      precision_{values_.means.size(), values_.means.size()},
      weights_{values_.means.size(), curvature_.size()},
      mean_sums_(student.weights.bias(layer + 1),
                 student.weights.bias(layer + 1) + curvature_.size()),
      kept_(values_.means.size()) {
  std::iota(kept_.begin(), kept_.end(), 0);
  Matrix covariance = student.signs.empty() ? values_.covariance : precision_;
  for (const std::size_t j : kept_) {
    covariance(j, j) = 1.001 * values_.covariance(j, j) + 1e-8;
    precision_(j, j) = 1;
    std::copy_n(student.weights.weights(layer + 1).row(j), weights_.columns, &weights_(j, 0));
    linalg::mix(1, mean_sums_, values_.means[j], linalg::row(weights_, j));
  }
  linalg::PositiveSolver(covariance).solve(precision_.values.data(), precision_.rows);
  find_next();
}

void UnitPruner::find_next() {
  constexpr std::size_t fewest = 2;
  cost_ = HUGE_VAL;
  for (std::size_t i = 0; i < kept_.size() && kept_.size() > fewest; ++i) {
    double cost = 0;
    for (std::size_t k = 0; k < weights_.columns; ++k)
      cost += curvature_[k] * std::pow(weights_(kept_[i], k), 2);
    cost /= precision_(kept_[i], kept_[i]);
    if (cost < cost_) std::tie(cost_, next_) = std::pair(cost, i);
  }
}

void UnitPruner::remove_next() {
  const std::size_t gone = kept_[next_];
  kept_.erase(kept_.begin() + static_cast<std::ptrdiff_t>(next_));
  for (const std::size_t j : kept_) {
    const double share = precision_(j, gone) / precision_(gone, gone);
    linalg::mix(1, linalg::row(weights_, j), -share, linalg::row(weights_, gone));
    linalg::mix(1, linalg::row(precision_, j), -share, linalg::row(precision_, gone));
  }
  find_next();
}

FloatMatrix UnitPruner::next_layer() const {
  FloatMatrix layer(kept_.size() + 1, weights_.columns);
  std::vector<double> bias = mean_sums_;
  for (std::size_t i = 0; const std::size_t j : kept_) {
    std::ranges::copy(linalg::row(weights_, j), layer.view().row(++i));
    linalg::mix(1, bias, -values_.means[j], linalg::row(weights_, j));
  }
  std::ranges::copy(bias, layer.view().data);
  return layer;
}

}  // namespace rankstream::compressing
