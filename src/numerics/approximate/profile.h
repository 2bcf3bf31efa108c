#pragma once

#include <string_view>
#include <vector>

#include "rankstream/network.h"
#include "rankstream/tensor.h"

namespace rankstream::approximation {

/// A function and its network at a few thousand points, to be looked at.
struct Profile {
  /// A row for each. One variable ascends. A formula of two is on a square grid, the first running
  /// quickest, and one of more is at random points.
  Matrix points = {};
  std::vector<double> function = {};  ///< NaN where it has no value.
  std::vector<double> network = {};
  bool from_table = false;

  [[nodiscard]] std::vector<double> errors(bool relative) const;
};

/// NaN where the formula has no value.
[[nodiscard]] std::vector<double> values_of(std::string_view formula,
                                            const std::vector<Variable>& domain,
                                            const Matrix& points);

[[nodiscard]] Profile profile_of(const Network& network, std::string_view formula);
/// A long table is thinned evenly.
[[nodiscard]] Profile profile_of(const Network& network, const Dataset& table);

}  // namespace rankstream::approximation
