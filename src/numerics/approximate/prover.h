#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "core/monitor.h"
#include "numerics/approximate/target_function.h"

namespace rankstream::approximation {

/// The claim that the error e = network - function, or that over |function|, lies in `band`.
struct Theorem {
  const Enclosed& function;
  const Enclosed& network;
  Cell whole;
  std::optional<Interval> band = {};  ///< Unset, the error is only bounded. For L1, its upper end.
  bool relative = false;
  double rounding = 0;  ///< What evaluating the network may add to it.
  std::size_t budget = 0;
};

struct Proof {
  double upper = unbounded;  ///< On the error's size.
  double lower = 0;
  bool holds = false;
  bool refuted = false;
  std::vector<double> worst = {};  ///< The point furthest toward breaking the claim.
  std::size_t boxes = 0;
  bool exhausted = false;  ///< It used its whole budget.
};

/// Branch and bound, always on the box whose bound is worst.
[[nodiscard]] Proof prove_everywhere(const Theorem& theorem, Monitor& monitor);
[[nodiscard]] Proof prove_integral(const Theorem& theorem, Monitor& monitor);

/// A bound on the size of the slope of a function of one variable, within a thousandth if it can
/// be.
[[nodiscard]] double steepest_slope(const Enclosed& function, const Cell& whole);

}  // namespace rankstream::approximation
