#pragma once

#include <cstddef>
#include <variant>
#include <vector>

#include "rankstream/tensor.h"

namespace rankstream {

/// The points center + sum(t[i] * directions[i]) with every |t[i]| at most `radius`.
struct Box {
  Matrix center = {};
  std::vector<Matrix> directions = {};  ///< Linearly independent, of any length and angle.
  double radius = 1;
};

struct Samples {
  std::vector<Matrix> points = {};
};

/// Samples that are found by iterating the operator.
struct Trajectory {
  Matrix start = {};
  std::size_t steps = 100;
  std::size_t every = 1;   ///< Keep one iterate in this many.
  std::size_t starts = 1;  ///< All but the first are moved from `start` at random.
  double spread = 0.1;     ///< By up to this much in each entry.
};

/// Where an operator is looked at.
using Domain = std::variant<Box, Samples, Trajectory>;

}  // namespace rankstream
