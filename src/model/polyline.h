#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "model/model.h"

namespace rankstream::model {

/// A continuous piecewise-linear function, by its vertices in ascending order.
struct Polyline {
  std::vector<double> x = {};
  std::vector<double> y = {};
  double slop = 0;  ///< The most by which it differs from the network that it came from.
  std::vector<double> slops = {};  ///< The same on each piece.

  [[nodiscard]] std::size_t pieces() const { return x.size() - 1; }
  /// The piece that holds `point`, the right-hand one at a vertex, or the nearest.
  [[nodiscard]] std::size_t piece_at(double point) const;
  [[nodiscard]] long double slope(std::size_t piece) const;
  /// Beyond the ends, the outer pieces go on.
  [[nodiscard]] long double at(double point) const;
  [[nodiscard]] double steepest() const;
  /// The same function of -x.
  [[nodiscard]] Polyline mirrored() const;
};

/// The network on the range of `variable`, if it has one input, one output and at most one hidden
/// layer, of ReLUs.
[[nodiscard]] std::optional<Polyline> to_polyline(const Model& network, const Variable& variable);

}  // namespace rankstream::model
