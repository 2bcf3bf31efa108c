#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "fit/family.h"

namespace rankstream::fitting {

/// How weights are found: by Adam's steps, or for a linear model along a path of penalties.
enum class Solver { steps, ridge, glm };

/// The settings of one network, which each fold trains.
struct NetSettings {
  encode::Encoding encoding = {};
  std::vector<std::size_t> hidden = {};
  Activation activation = Activation::relu;
  Solver solver = Solver::steps;  ///< The others need none of the settings below.
  double epochs = 0;              ///< At most.
  std::size_t batch_size = 0;
  double rate = 0;
  double second_decay = 0.99;
  double weight_decay = 0;
  double l2 = 0;
  double dropout = 0;
  /// Each step takes rate * group_lasso off the root mean square of each column's first weights.
  double group_lasso = 0;
  double averaging = 0.3;  ///< The share of the steps so far over which the weights are averaged.
  double start = 1;        ///< A factor on the first layer's random weights.
  double jitter = 0;       ///< The deviation of the noise that training adds to the numbers.

  [[nodiscard]] bool is_solved() const { return solver != Solver::steps; }
  [[nodiscard]] PredictorPointer member(model::Parameters weights) const {
    std::vector<Activation> activations(hidden.size(), activation);
    activations.push_back(Activation::identity);
    return std::make_shared<const model::Net>(encoding, std::move(weights), std::move(activations));
  }
};

/// The one linear model that the report shows for comparison.
[[nodiscard]] const Family& linear_family();
[[nodiscard]] const Family& network_family();

/// The cross-validated score of ridge regression, for a target whose own link is exp. Unset if that
/// has no closed form here.
[[nodiscard]] std::optional<Score> ridge_score(const FitData& data, ThreadPool& pool);

/// The steps that a fold of so many rows has taken by the end of a round.
[[nodiscard]] std::size_t steps_done(const NetSettings& settings, std::size_t rows,
                                     std::size_t round);

[[nodiscard]] std::unique_ptr<Learner> network_learner(const FitData& data,
                                                       const NetSettings& candidate,
                                                       std::size_t fold, std::uint64_t seed);
/// In these two, each round has a smaller penalty than the last.
[[nodiscard]] std::unique_ptr<Learner> ridge_learner(const FitData& data,
                                                     const NetSettings& candidate,
                                                     std::size_t fold);
[[nodiscard]] std::unique_ptr<Learner> glm_learner(const FitData& data,
                                                   const NetSettings& candidate, std::size_t fold);

}  // namespace rankstream::fitting
