#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/monitor.h"
#include "numerics/tensor/target.h"

namespace rankstream::tensor {

/// Factors with unit columns, but for the last, which carries the weights.
struct Fit {
  Factors factors = {};
  std::vector<double> squares = {};  ///< Of each slice's error.
  Stop stop = Stop::converged;
  std::size_t sweeps = 0;

  [[nodiscard]] double total() const;
  [[nodiscard]] double worst() const;
};

struct Effort {
  std::size_t sweeps = 0;
  double convergence = 0;  ///< The least share of the squared error that a sweep must remove.
  double lost = 0;         ///< Squared error that lies outside the target, if it was compressed.
  double goal = 0;         ///< A squared error that is good enough.
  double unit = 1;         ///< The squared norm that progress is relative to.
};

/// Alternating least squares with momentum, on the slices' squared errors times `weights` (if any).
[[nodiscard]] Fit refine(const Target& target, Factors start, const Effort& effort,
                         Monitor& monitor, std::span<const double> weights = {});

/// Sweeps with a ridge that fades, over `patience` times as many sweeps as is usually enough. Where
/// many entries are unknown, a bare fit from a poor start runs off to infinity in the gaps.
[[nodiscard]] Factors approach_gently(const Target& target, Factors start, int patience,
                                      Monitor& monitor);

/// Whether the fit has done so: its terms are far larger than the known entries account for.
[[nodiscard]] bool diverges(const Target& target, const Fit& fit);

/// Lowers the worst slice's error by moving weight toward it, round after round. It ends early once
/// the worst squared error is within `goal`, or is seen to stay above it.
[[nodiscard]] Fit level_slices(const Target& target, Fit start, const Effort& effort,
                               Monitor& monitor);

}  // namespace rankstream::tensor
