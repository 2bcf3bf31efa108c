#pragma once

#include <string>

#include "fit/fit_data.h"

namespace rankstream::fitting {

/// The settings of one network, which each fold trains.
struct Candidate {
  std::string name = {};
  encodings::Encoding encoding = {};
  std::vector<std::size_t> hidden = {};
  Activation activation = Activation::relu;
  bool ridge = false;  ///< Least squares in closed form. It needs none of the settings below.
  double epochs = 0;   ///< At most.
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

  [[nodiscard]] std::vector<Activation> activations() const {
    std::vector<Activation> all(hidden.size(), activation);
    all.push_back(Activation::identity);
    return all;
  }
};

/// The candidates that suit the data, with the linear model first.
[[nodiscard]] std::vector<Candidate> choose_candidates(const FitData& data, Effort effort);

/// The multiply-adds that one row of a step takes, or their equivalent. With `in_full`, what it
/// would take as a dense product with every feature, and without a projection.
[[nodiscard]] double row_cost(const FitData& data, const Candidate& candidate,
                              bool in_full = false);

}  // namespace rankstream::fitting
