#pragma once

#include <vector>

#include "core/monitor.h"
#include "numerics/approximate/formula_function.h"

namespace rankstream::approximation {

struct Demands {
  bool continuous = false;
  bool nonzero = false;
  /// A smaller jump is none, or with `nonzero` a smaller share of the value. A root beside a sign,
  /// as in cbrt, leaves one in the smallest cell.
  std::optional<double> negligible = {};
};

/// Bisects the domain wherever the formula may be undefined, unbounded, 0 or jumping. It removes
/// the singularities that have a limit, and refuses the other faults with their place. Returns the
/// jumps of a function of one variable, in order.
std::vector<Jump> find_singularities(FormulaFunction& formula, const Cell& whole, Demands demands,
                                     Monitor& monitor);

/// The number with the fewest digits, which is the one that the user most likely wrote.
[[nodiscard]] double simplest(Interval range);

/// The longest side as a share of the whole's, of those that can still be cut; `size` if none can.
[[nodiscard]] std::size_t side_to_cut(const Cell& cell, const Cell& whole, double finest);

[[nodiscard]] std::array<Cell, 2> halves(const Cell& cell, std::size_t side);

}  // namespace rankstream::approximation
