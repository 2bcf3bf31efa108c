#pragma once

#include <cstddef>
#include <vector>

#include "encode/layout.h"
#include "fit/fit_data.h"

namespace rankstream::fitting {

/// The signs that keep a network monotone. Each feature, unit and output either rises with every
/// monotone column's own direction, falls with it, or does not depend on it. Weights must agree
/// with both of their ends. A ReLU that falls, times a negative weight, is a concave unit, so the
/// network can bend either way.
class Signs {
 public:
  Signs(const FitData& data, const encode::Layout& layout, const std::vector<std::size_t>& hidden);

  /// Turns random weights so that they agree.
  void start(model::Parameters& weights) const { enforce(weights, -1); }
  /// Sets those that disagree to 0, which gives the nearest network that is allowed.
  void project(model::Parameters& weights) const { enforce(weights, 0); }

 private:
  void enforce(model::Parameters& weights, float factor) const;

  std::vector<std::vector<float>> signs_;  ///< 1, -1 or 0, from the features to the outputs.
};

}  // namespace rankstream::fitting
