#pragma once

#include "nets/stream/context.h"

namespace rankstream::stream {

/// Where a full-batch run stands among its windows. Work is counted in dense steps.
struct Windows {
  std::size_t length = 0;       ///< Of the present or next window.
  std::size_t done = 0;         ///< Steps taken in the present window; 0 between windows.
  std::size_t dense_until = 0;  ///< Steps before this one are exact.
  std::size_t pause = 0;        ///< The length of the last run of exact steps.
  bool retried = false;         ///< The last window was rolled back.
  double first_norm = 0;        ///< Of the first gradient.
  std::size_t tried = 0;        ///< Windows since the last review, with their work and gain.
  double spent = 0;
  double gained = 0;
  double debt = 0;       ///< All work so far, less the steps gained.
  double tolerance = 0;  ///< 0 until the default has been loosened.
};

[[nodiscard]] inline double window_tolerance(const Workload& run, const Windows& windows) {
  return std::max(run.tolerance(), windows.tolerance);
}

/// With the remainder dropped at a fixed rank no window can lower the error, so none is rejected.
[[nodiscard]] inline bool has_fixed_windows(const Workload& run) {
  return run.settings.rank && run.settings.remainder == Remainder::drop;
}

/// The step-size control of `gd`: how long windows are, when the rank rises, and when exact steps
/// are the better choice.
struct WindowPolicy {
  std::size_t usual_rank = 16;    ///< One vector of columns: a lower rank costs as much.
  std::size_t basis_passes = 3;   ///< The window's length depends on the leading curvature.
  std::size_t first_length = 8;   ///< The gradient turns quickly at first.
  std::size_t shortest = 4;       ///< A shorter window would not repay its check.
  std::size_t fixed_length = 50;  ///< For fixed windows, whose checks then cost a few percent.
  std::size_t first_pause =
      24;  ///< Exact steps after windows fail. Each later pause is twice as long.
  std::size_t review_after = 6;  ///< Windows, enough to tell whether they pay.
  double overhead = 1.7;         ///< In dense steps: a window's check, and its offsets.
  double largest_share = 0.45;   ///< Of a dense step. Above it, the saving cannot cover the checks.
  double largest_debt = 0.06;    ///< Of the dense run's work. Windows that lose more are given up.
  /// Where windows would be given up at the default tolerance, it rises to this instead. ReLUs that
  /// switch on or off make the remainder jitter, which is error but holds nothing to gain.
  double loosest = 0.4;
  /// A window past the default tolerance stands only if what it missed could not have gained this
  /// share of the objective.
  double largest_gain = 0.005;
  double safety = 0.85;  ///< A window aims at this share of the tolerance, to be seldom retried.
  double largest_growth = 2.5;  ///< Of the length. The error is only roughly in proportion to it.

  /// The rank to start at, or 0 if streaming cannot pay in this run.
  [[nodiscard]] std::size_t first_rank(const Workload& run) const;
  /// Whether steps at `rank` save enough to cover their checks, and fit in memory.
  [[nodiscard]] bool pays(const Workload& run, std::size_t rank) const;
  /// Sets the length of the window that starts at `step`.
  void plan(const Workload& run, Windows& windows, std::size_t step) const;
  /// Books a window of `steps` steps that ended with `error`, and has been kept or rolled back to
  /// `step`. Sets the next length or starts a run of exact steps, and returns the next rank.
  [[nodiscard]] std::size_t settle(const Workload& run, Windows& windows, std::size_t step,
                                   std::size_t rank, std::size_t steps, double error) const;
  /// Starts a run of exact steps at `step`.
  void pause(const Workload& run, Windows& windows, std::size_t step) const;

 private:
  [[nodiscard]] double basis_cost(const Workload& run, std::size_t rank) const;
  [[nodiscard]] bool can_afford(const Workload& run, const Windows& windows, double work) const;
  [[nodiscard]] bool should_raise(const Workload& run, const Windows& windows, std::size_t step,
                                  std::size_t rank) const;
};

}  // namespace rankstream::stream
