#include "nets/stream/window_policy.h"

#include <algorithm>
#include <cmath>

#include "nets/stream/basis.h"

namespace rankstream::stream {

double WindowPolicy::basis_cost(const Workload& run, std::size_t rank) const {
  const auto rows = static_cast<double>(run.total_rows);
  return (principal_cost(run, rank, basis_passes) + rows * run.costs.projection(rank)) /
         (rows * run.costs.dense_step());
}

bool WindowPolicy::can_afford(const Workload& run, const Windows& windows, double work) const {
  return windows.debt + work <= largest_debt * static_cast<double>(run.steps());
}

// Doubling the rank is taken to halve the work lost to checks and retries.
bool WindowPolicy::should_raise(const Workload& run, const Windows& windows, std::size_t step,
                                std::size_t rank) const {
  if (run.settings.rank || run.settings.remainder == Remainder::drop || !pays(run, 2 * rank))
    return false;
  const double share = run.costs.share(rank);
  const double lost = std::min(windows.spent / std::max(windows.gained, 1.0), 1.0) - share;
  const double saving = lost / 2 - (run.costs.share(2 * rank) - share);
  const double price = basis_cost(run, 2 * rank);
  return saving * static_cast<double>(run.steps() - step) > 2 * price &&
         can_afford(run, windows, price + overhead);
}

bool WindowPolicy::pays(const Workload& run, std::size_t rank) const {
  return rank < run.features() && run.costs.share(rank) <= largest_share && run.memory.holds(rank);
}

std::size_t WindowPolicy::first_rank(const Workload& run) const {
  const bool worthwhile =
      pays(run, usual_rank) && can_afford(run, {}, basis_cost(run, usual_rank) + 2 * overhead);
  return run.settings.rank.value_or(worthwhile ? usual_rank : 0);
}

void WindowPolicy::plan(const Workload& run, Windows& windows, std::size_t step) const {
  std::size_t& length = windows.length;
  if (has_fixed_windows(run)) length = fixed_length;
  if (length == 0) length = first_length;
  // The validation loss is taken between windows, and must be seen a few times within the patience.
  if (run.settings.patience)
    length = std::min(length, std::max(*run.settings.patience / 2, shortest));
  length = std::min(length, run.steps() - step);
}

std::size_t WindowPolicy::settle(const Workload& run, Windows& windows, std::size_t step,
                                 std::size_t rank, std::size_t steps, double error) const {
  if (has_fixed_windows(run)) return rank;
  const double tolerance = window_tolerance(run, windows);
  const bool kept = error <= tolerance;
  // A rank that the user fixed is honoured even where it saves nothing, so a step counts as at most
  // half.
  const double work = overhead + static_cast<double>(steps) * std::min(run.costs.share(rank), 0.5);
  const double gain = kept ? static_cast<double>(steps) : 0;
  ++windows.tried;
  windows.spent += work;
  windows.gained += gain;
  windows.debt += work - gain;

  // The error grows about in proportion to the length, as for a first-order ODE solver.
  const double ideal = error > 0 ? safety * tolerance / error : 1e9;
  const double factor = kept ? std::clamp(ideal, 0.8, windows.retried ? 1.0 : largest_growth)
                             : std::clamp(ideal, 0.2, 0.5);
  // ReLUs that switch on or off cause error that shorter windows cannot remove.
  const bool stuck = !kept && windows.length <= shortest;
  windows.retried = !kept;
  windows.length =
      std::max(static_cast<std::size_t>(std::lround(static_cast<double>(windows.length) * factor)),
               shortest);
  if (!stuck && windows.tried < review_after) return rank;
  if ((stuck || ideal < 1.5) && should_raise(run, windows, step, rank)) {
    windows.debt += basis_cost(run, 2 * rank);
    windows.length = std::max(windows.length, first_length);
    rank *= 2;
  } else if (stuck || windows.spent > windows.gained) {
    if (run.may_loosen && error <= loosest && tolerance < loosest) {
      windows.tolerance = loosest;
    } else {
      pause(run, windows, step);
    }
  }
  windows.tried = 0;
  windows.spent = windows.gained = 0;
  return rank;
}

void WindowPolicy::pause(const Workload& run, Windows& windows, std::size_t step) const {
  windows.pause = std::max(2 * windows.pause, first_pause);
  windows.dense_until = step + windows.pause;
  windows.length = shortest;
  windows.retried = false;
  if (windows.dense_until + 2 * shortest > run.steps() || !can_afford(run, windows, 2 * overhead))
    windows.dense_until = run.steps();
}

}  // namespace rankstream::stream
