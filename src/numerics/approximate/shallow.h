#pragma once

#include <cstddef>
#include <vector>

#include "numerics/approximate/specification.h"

namespace rankstream::approximation {

/// One hidden layer, on inputs from -1 to 1 and values of about that size.
struct Shallow {
  Activation activation = Activation::tanh;
  std::size_t inputs = 0;
  /// For each unit its input weights, its bias and its output weight; then the output's bias.
  std::vector<double> numbers = {0};

  [[nodiscard]] std::size_t units() const { return numbers.size() / (inputs + 2); }
  /// Adds a unit that bends at `point`, in a random direction, and has no effect yet.
  void add_unit(std::span<const double> point, Random& random);
  /// The network less the value at each row. It also fills `slopes`, by the numbers, if given.
  [[nodiscard]] std::vector<double> errors(const Rows& rows, Matrix* slopes = nullptr) const;
};

/// Levenberg-Marquardt on the mean square of the errors, and then, if `minimax` and `goal` seems in
/// reach, on ever higher powers. Returns the largest error, or the mean size if not `minimax`.
double train_shallow(Shallow& net, const Rows& rows, double goal, bool minimax, Monitor& monitor);

}  // namespace rankstream::approximation
