#include "train/growth.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/text.h"
#include "linalg/subspace.h"
#include "train/basis.h"

namespace rankstream::training::growth {
namespace {

constexpr std::size_t basis_passes = 2;
constexpr double usual_tolerance = 0.02;
constexpr std::size_t usual_rank = 128;
constexpr double usual_checks = 7;

// Streaming must save half the work to be worth its risk.
constexpr double largest_share = 0.5;
// If it is given up at once, this much of the dense run's work may have been wasted.
constexpr double most_waste = 0.2;

// An early look catches a label outside the basis before the network memorises the rows instead.
std::size_t first_look(const Job& job) { return std::max<std::size_t>(job.steps() / 60, 20); }

// The last chance to grow comes while there are still steps to make use of it.
std::size_t last_call(const Job& job) { return job.steps() - job.steps() / 8; }

// Images stay below these. No tolerance, however loose, is meant to give up the label itself.
double drift_limit(const Job& job) { return job.tolerance() > usual_tolerance ? 0.15 : 0.1; }

double dense_work(const Job& job) {
  return static_cast<double>(job.settings.epochs * job.total_rows) * job.costs.dense_step();
}

double check_cost(const Job& job) {
  return static_cast<double>(check_rows(job)) * job.costs.dense_step() * 0.7;
}

bool pays_from_start(const Job& job, std::size_t rank) {
  if (rank >= job.features()) return false;
  const double offsets = job.given_start ? job.costs.dense_step() / 2 : 0;
  const double setup = principal_cost(job, rank, basis_passes) +
                       static_cast<double>(job.total_rows) * (job.costs.product(rank) + offsets);
  const double dense = dense_work(job);
  return setup + check_cost(job) <= most_waste * dense &&
         job.costs.share(rank) + (setup + usual_checks * check_cost(job)) / dense <= largest_share;
}

// Checks cannot see gradients that are small but add up, so the basis starts wide. A long run at a
// constant rate memorises its rows, and rank 128 then ends a point behind dense steps.
std::size_t first_rank(const Job& job) {
  const double looseness = job.tolerance() / usual_tolerance;
  if (looseness >= 2) return 64;
  if (looseness > 1.25) return 96;
  const bool memorises = job.settings.schedule == Schedule::constant && job.settings.epochs >= 50;
  return memorises && pays_from_start(job, 2 * usual_rank) ? 2 * usual_rank : usual_rank;
}

}  // namespace

std::size_t planned_rank(const Job& job) {
  if (job.settings.rank) return *job.settings.rank;
  return pays_from_start(job, first_rank(job)) ? first_rank(job) : 0;
}

Start start(const Job& job) {
  const std::size_t rank = planned_rank(job);
  if (job.settings.rank) return {principal_directions(job, rank, basis_passes).basis};
  if (rank == 0) {
    return {.reason = fmt::format("streaming would not halve the work on {} over {} steps",
                                  counted(job.features(), "feature"), job.steps())};
  }
  Principal principal = principal_directions(job, rank, basis_passes);
  // Even labels that owe nothing to the missed directions leave this error, by chance alone.
  // A wide start is judged at the usual rank: on rows that few, Adam fits the noise of its quiet
  // directions, and MNIST 5k ends two points behind dense steps.
  const std::size_t judged = std::min(rank, usual_rank);
  const double floor = std::sqrt(principal.outside[judged] * RemainderCheck::reference_batch /
                                 static_cast<double>(job.total_rows));
  if (floor > 2 * job.tolerance()) {
    return {.reason = fmt::format(
                "at rank {} the error would be about {:.2g}, and a much higher rank would not pay",
                judged, floor)};
  }
  return {std::move(principal.basis)};
}

std::size_t check_rows(const Job& job) {
  constexpr std::size_t fewest = 3200;
  constexpr std::size_t most = 9600;
  const std::size_t affordable = job.settings.epochs * job.total_rows / 100;
  return std::min(std::clamp(affordable, fewest, most), job.total_rows);
}

std::size_t next_check(const Job& job, std::size_t step, bool grew) {
  if (step == 0 && !job.settings.rank) return first_look(job);
  const std::size_t steps = job.steps();
  // Checks must not outweigh the steps between them, however short the run.
  const std::size_t shortest =
      std::max(steps / 12, divide_up(check_rows(job), job.settings.batch_size));
  const std::size_t longest = std::max(steps / (job.settings.rank ? 2 : 4), shortest);
  const std::size_t next = step + (grew ? shortest : std::clamp(2 * step, shortest, longest));

  const bool in_time = !job.settings.rank && step + shortest <= last_call(job);
  return in_time && next + shortest > last_call(job) ? last_call(job) : next;
}

std::optional<std::size_t> next_rank(const Job& job, const Finding& finding, std::size_t rank,
                                     std::size_t step) {
  // The final check must pass, so the last call leaves room for the estimate's noise.
  const double safety = step >= last_call(job) ? 0.92 : 1;
  const double excess = finding.error / (safety * job.tolerance());
  // The error is always high at first, so the early look acts only on a gross excess.
  const double slack = step == first_look(job) ? 2 : 1;
  if (job.settings.rank || (excess <= slack && finding.drift <= slack * drift_limit(job)))
    return rank;
  // Directions taken from the gradient also fit the labels' noise. A basis that needs
  // them again and again ends several points less accurate than dense steps from here on.
  const bool has_grown = rank > first_rank(job);
  const bool far_out = excess > 1.3 && finding.lower > job.tolerance();
  if (has_grown && (far_out || finding.drift > drift_limit(job))) return std::nullopt;
  const double wanted = static_cast<double>(rank) * std::clamp((1 + excess) / 2, 1.0, 1.5);
  const std::size_t next =
      round_up(std::max(static_cast<std::size_t>(wanted), rank + 1), vector_floats);
  const double left =
      dense_work(job) * (1 - static_cast<double>(step) / static_cast<double>(job.steps()));
  const double extra =
      static_cast<double>(job.total_rows) * job.costs.product(next - rank) + 2 * check_cost(job);
  if (next >= job.features() || job.costs.share(next) > largest_share ||
      job.costs.share(next) + extra / left > 1) {
    return std::nullopt;
  }
  return next;
}

FloatMatrix widen(const Job& job, ConstView basis, const Finding& finding, std::size_t count) {
  const std::size_t units = finding.mean.columns();
  FloatMatrix wider(basis);
  if (finding.drift > drift_limit(job)) {
    FloatMatrix scores = finding.mean;
    for (std::size_t i = 0; i < scores.rows(); ++i) {
      const View row = scores.view().row_range(i, 1);
      blend(static_cast<float>(1 / std::sqrt(finding.variance[i])), row, 0, row);
    }
    const std::size_t quiet = std::min(count / 2, units);
    wider = linalg::extend_basis(wider, linalg::leading_directions(scores, quiet).vectors);
    count -= quiet;
  }
  FloatMatrix rest = finding.mean;
  split_off(wider, rest);
  return linalg::extend_basis(wider,
                              linalg::leading_directions(rest, std::min(count, units)).vectors);
}

}  // namespace rankstream::training::growth
