#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "encode/layout.h"
#include "model/parameters.h"

namespace rankstream::optim {

/// For each hidden layer, a sign for each unit: 1, -1 or 0.
using UnitSigns = std::vector<std::vector<float>>;

/// A third of the units rise, a third fall, and a third are free to combine the other columns.
[[nodiscard]] UnitSigns signs_in_turn(std::span<const std::size_t> hidden);

/// The signs that keep a network monotone. Each feature, unit and output either rises with every
/// monotone column's own direction, falls with it, or does not depend on it. Weights must agree
/// with both of their ends. A ReLU that falls, times a negative weight, is a concave unit, so the
/// network can bend either way.
class Signs {
 public:
  Signs(const encode::Encoder& encoder, const encode::Layout& layout, const spec::Target& target,
        UnitSigns units);

  /// Turns random weights so that they agree.
  void start(model::Parameters& weights) const { enforce(weights, -1); }
  /// Sets those that disagree to 0, which gives the nearest network that is allowed.
  void project(model::Parameters& weights) const { enforce(weights, 0); }

 private:
  void enforce(model::Parameters& weights, float factor) const;

  std::vector<std::vector<float>> signs_;  ///< From the features to the outputs.
};

}  // namespace rankstream::optim
