#include "train/windows.h"

#include <algorithm>
#include <cmath>

#include "train/basis.h"

namespace rankstream::training::windows {
namespace {

constexpr std::size_t shortest = 4;
constexpr std::size_t first_length = 8;
constexpr std::size_t fixed_length = 50;
constexpr std::size_t usual_rank = 16;

// In dense steps: the check at a window's end, and the offsets at its start.
constexpr double window_overhead = 1.7;
// Windows are given up for good once they have cost this share of a dense run more than they
// gained.
constexpr double most_debt = 0.06;

double dense_step(const Job& job) {
  return static_cast<double>(job.total_rows) * job.costs.dense_step();
}

double basis_cost(const Job& job, std::size_t rank) {
  return (principal_cost(job, rank, basis_passes) +
          static_cast<double>(job.total_rows) * job.costs.product(rank)) /
         dense_step(job);
}

// A rank that the user fixed is honoured even where it saves nothing.
double step_cost(const Job& job, std::size_t rank) { return std::min(job.costs.share(rank), 0.5); }

bool can_afford(const Job& job, const Windows& windows, double work) {
  return windows.debt + work <= most_debt * static_cast<double>(job.steps());
}

// Doubling the rank is taken to halve the work lost to checks and retries.
bool should_raise(const Job& job, const Counters& counters, std::size_t rank) {
  const Windows& windows = counters.windows;
  if (job.settings.rank || job.settings.remainder == Remainder::drop || !pays(job, 2 * rank) ||
      !job.room.holds(2 * rank)) {
    return false;
  }
  const double step = job.costs.share(rank);
  const double overhead = std::min(windows.spent / std::max(windows.gained, 1.0), 1.0) - step;
  const double saving = overhead / 2 - (job.costs.share(2 * rank) - step);
  const double price = basis_cost(job, 2 * rank);
  return saving * static_cast<double>(job.steps() - counters.step) > 2 * price &&
         can_afford(job, windows, price + window_overhead);
}

void close_account(Windows& windows) {
  windows.tried = 0;
  windows.spent = 0;
  windows.gained = 0;
}

}  // namespace

bool pays(const Job& job, std::size_t rank) {
  return rank < job.features() && job.costs.share(rank) <= 0.45;
}

bool are_fixed(const Job& job) {
  return job.settings.rank && job.settings.remainder == Remainder::drop;
}

std::optional<std::size_t> first_rank(const Job& job) {
  if (job.settings.rank) return job.settings.rank;
  if (!pays(job, usual_rank) ||
      !can_afford(job, {}, basis_cost(job, usual_rank) + 2 * window_overhead)) {
    return std::nullopt;
  }
  return usual_rank;
}

void plan(const Job& job, Counters& counters) {
  std::size_t& length = counters.windows.length;
  if (are_fixed(job)) length = fixed_length;
  if (length == 0) length = first_length;
  // The validation loss is taken between windows, and must be seen a few times within the patience.
  if (job.settings.patience)
    length = std::min(length, std::max(*job.settings.patience / 2, shortest));
  length = std::min(length, job.steps() - counters.step);
}

std::size_t settle(const Job& job, Counters& counters, std::size_t rank, std::size_t steps,
                   double error) {
  if (are_fixed(job)) return rank;
  Windows& windows = counters.windows;
  const bool kept = error <= job.tolerance();
  const double work = window_overhead + static_cast<double>(steps) * step_cost(job, rank);
  const double gain = kept ? static_cast<double>(steps) : 0;
  ++windows.tried;
  windows.spent += work;
  windows.gained += gain;
  windows.debt += work - gain;

  // The error grows about in proportion to the length, as for a first-order ODE solver.
  const double room = error > 0 ? 0.85 * job.tolerance() / error : 1e9;
  const double factor =
      kept ? std::clamp(room, 0.8, windows.retried ? 1.0 : 2.5) : std::clamp(room, 0.2, 0.5);
  const bool stuck = !kept && windows.length <= shortest;
  windows.retried = !kept;
  windows.length =
      std::max(static_cast<std::size_t>(std::lround(static_cast<double>(windows.length) * factor)),
               shortest);

  // Gates that flip put a floor under the error, which no shorter window gets below.
  constexpr std::size_t review_after = 6;
  if (!stuck && windows.tried < review_after) return rank;
  if ((stuck || room < 1.5) && should_raise(job, counters, rank)) {
    windows.debt += basis_cost(job, 2 * rank);
    windows.length = std::max(windows.length, first_length);
    rank *= 2;
  } else if (stuck || windows.spent > windows.gained) {
    pause(job, counters, 0);
  }
  close_account(windows);
  return rank;
}

void pause(const Job& job, Counters& counters, double wasted) {
  Windows& windows = counters.windows;
  constexpr std::size_t first_pause = 24;
  windows.debt += wasted;
  windows.pause = std::max(2 * windows.pause, first_pause);
  windows.dense_until = counters.step + windows.pause;
  windows.length = shortest;
  windows.retried = false;
  if (windows.dense_until + 2 * shortest > job.steps() ||
      !can_afford(job, windows, 2 * window_overhead)) {
    windows.dense_until = job.steps();
  }
}

}  // namespace rankstream::training::windows
