#pragma once

#include <cstddef>
#include <vector>

#include "fit/fit_data.h"

namespace rankstream::fitting {

/// A candidate, in units that suit any number of rows.
struct Recipe {
  Effort effort;  ///< The least at which it is tried.
  encode::Encoding encoding;
  std::vector<std::size_t> hidden = {};
  Activation activation = Activation::relu;
  double epochs;  ///< For 4,000 rows.
  double rate;
  double prior = 0;  ///< The L2 penalty times the rows: the precision of a prior on the weights.
  double weight_decay = 0;
  double lasso = 0;  ///< Over the pull of a useless column, which is sqrt(batch / rows) under Adam.
  double dropout = 0;
  double jitter = 0;  ///< For 4,000 rows.
  double start = 1;
};

[[nodiscard]] Recipe linear_recipe(const FitData& data);
/// The others that suit the data, at any effort.
[[nodiscard]] std::vector<Recipe> network_recipes(const FitData& data, bool beside_trees);

}  // namespace rankstream::fitting
