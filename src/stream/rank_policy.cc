#include "stream/rank_policy.h"

#include <algorithm>
#include <cmath>

#include "stream/basis.h"

namespace rankstream::stream {
namespace {

double dense_work(const Workload& run) {
  return static_cast<double>(run.settings.epochs * run.total_rows) * run.costs.dense_step();
}

}  // namespace

double GrowthPolicy::check_cost(const Workload& run) const {
  return static_cast<double>(check_rows(run)) * run.costs.dense_step() * check_work;
}

bool GrowthPolicy::pays_from_start(const Workload& run, std::size_t rank) const {
  if (rank >= run.features()) return false;
  const double offsets = run.given_start ? run.costs.dense_step() / 2 : 0;
  const double setup = principal_cost(run, rank, basis_passes) +
                       static_cast<double>(run.total_rows) * (run.costs.product(rank) + offsets);
  const double dense = dense_work(run);
  return setup + check_cost(run) <= largest_waste * dense &&
         run.costs.share(rank) + (setup + expected_checks * check_cost(run)) / dense <=
             largest_share;
}

std::size_t GrowthPolicy::wanted_rank(const Workload& run) const {
  const double looseness = run.tolerance() / usual_tolerance;
  if (looseness > 1.25) return looseness >= 2 ? usual_rank / 2 : usual_rank * 3 / 4;
  const bool memorises =
      run.settings.schedule == Schedule::constant && run.settings.epochs >= memorising_epochs;
  return memorises && pays_from_start(run, 2 * usual_rank) ? 2 * usual_rank : usual_rank;
}

std::size_t GrowthPolicy::first_rank(const Workload& run) const {
  return run.settings.rank.value_or(pays_from_start(run, wanted_rank(run)) ? wanted_rank(run) : 0);
}

// Even labels that owe nothing to the missed directions leave this error, by chance alone. A wider
// start is judged at the usual rank: on rows that few, Adam fits the noise of its quiet directions.
std::string GrowthPolicy::objection(const Workload& run, std::span<const double> outside) const {
  const std::size_t rank = std::min(outside.size() - 1, usual_rank);
  const double floor = std::sqrt(outside[rank] * RemainderCheck::reference_batch /
                                 static_cast<double>(run.total_rows));
  if (run.settings.rank || floor <= 2 * run.tolerance()) return {};
  return fmt::format(
      "at rank {} the error would be about {:.2g}, and a much higher rank would not pay", rank,
      floor);
}

std::size_t GrowthPolicy::check_rows(const Workload& run) const {
  const auto share = static_cast<std::size_t>(
      check_share * static_cast<double>(run.settings.epochs * run.total_rows));
  return std::min(std::clamp(share, fewest_check_rows, most_check_rows), run.total_rows);
}

std::size_t GrowthPolicy::next_check(const Workload& run, std::size_t step, bool grew) const {
  const std::size_t steps = run.steps();
  const bool fixed = run.settings.rank.has_value();
  if (step == 0 && !fixed) return std::max(steps / first_check_divisor, earliest_check);
  const std::size_t shortest =
      std::max(steps / shortest_gap_divisor, divide_up(check_rows(run), run.settings.batch_size));
  const std::size_t longest = std::max(steps * (fixed ? 2 : 1) / longest_gap_divisor, shortest);
  const std::size_t next = step + (grew ? shortest : std::clamp(2 * step, shortest, longest));
  const std::size_t last = steps - steps / last_check_divisor;
  return !fixed && step + shortest <= last && next + shortest > last ? last : next;
}

RankDecision GrowthPolicy::decide(const Workload& run, const RemainderEstimate& estimate,
                                  std::size_t rank, std::size_t step) const {
  const bool late = step >= run.steps() - run.steps() / last_check_divisor;
  const double excess = estimate.error / ((late ? last_check_margin : 1) * run.tolerance());
  const double drift =
      estimate.drift / (run.tolerance() > usual_tolerance ? loose_drift_limit : drift_limit);
  const double slack = step == next_check(run, 0, false) ? first_check_slack : 1;
  if (run.settings.rank || (excess <= slack && drift <= slack)) return {rank};

  const bool far_out = excess > hopeless_excess && estimate.lower > run.tolerance();
  if (rank > wanted_rank(run) && (far_out || drift > 1)) return {};
  const double wanted =
      static_cast<double>(rank) * std::clamp((1 + excess) / 2, 1.0, largest_growth);
  const std::size_t next =
      round_up(std::max(static_cast<std::size_t>(wanted), rank + 1), vector_floats);
  const double left =
      dense_work(run) * (1 - static_cast<double>(step) / static_cast<double>(run.steps()));
  const double extra =
      static_cast<double>(run.total_rows) * run.costs.product(next - rank) + 2 * check_cost(run);
  const double share = run.costs.share(next);
  if (next >= run.features() || share > largest_share || share + extra / left > 1) return {};
  return {next, drift > 1};
}

}  // namespace rankstream::stream
