#include "nets/stream/rank_policy.h"

#include <algorithm>
#include <cmath>

#include "nets/stream/basis.h"
#include "nets/stream/gain_search.h"

namespace rankstream::stream {
namespace {

double dense_work(const Workload& run) { return run.visits() * run.costs.dense_step(); }

}  // namespace

double GrowthPolicy::check_cost(const Workload& run) const {
  return (static_cast<double>(check_rows(run)) + check_overhead) * run.costs.dense_step() *
         check_work;
}

bool GrowthPolicy::pays_from_start(const Workload& run, std::size_t rank) const {
  if (rank >= run.features()) return false;
  const double offsets = run.given_start ? run.costs.dense_step() / 2 : 0;
  const double setup =
      principal_cost(run, rank, basis_passes) +
      static_cast<double>(run.total_rows) * (run.costs.projection(rank) + offsets) +
      static_cast<double>(search_rows(run)) * search_cost(run, rank) + check_cost(run);
  // The pass for the last scores takes full rows too.
  const double last_pass =
      run.settings.hidden.empty() ? 0 : run.costs.product(run.settings.hidden[0]);
  const double dense = dense_work(run) + static_cast<double>(run.total_rows) * last_pass;
  const double waste = run.settings.epochs <= brief_epochs ? largest_brief_waste : largest_waste;
  return setup <= waste * dense &&
         run.costs.share(rank) * (1 + checking_share) + setup / dense <=
             (wide_ratio * rank <= run.features() ? largest_share : largest_narrow_share);
}

std::size_t GrowthPolicy::wanted_rank(const Workload& run) const {
  const bool memorises =
      run.settings.schedule == Schedule::constant && run.settings.epochs >= memorising_epochs;
  if (memorises && run.tolerance() <= usual_tolerance && pays_from_start(run, 2 * usual_rank))
    return 2 * usual_rank;
  const std::size_t wide = usual_rank + usual_rank / 4;
  const bool cheap = run.costs.step(wide) <= (1 + cheap_widening) * run.costs.step(usual_rank);
  return cheap && pays_from_start(run, wide) ? wide : usual_rank;
}

std::size_t GrowthPolicy::trimmed_rank(const Workload& run, std::span<const double> outside) const {
  std::size_t rank = outside.size() - 1;
  if (run.settings.rank || rank > usual_rank || run.tolerance() < 2 * usual_tolerance) return rank;
  const double allowed =
      outside[rank] * std::pow(run.tolerance() / usual_tolerance, trimming_power);
  while (rank >= usual_rank / 2 + vector_floats && outside[rank - vector_floats] < allowed)
    rank -= vector_floats;
  return rank;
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
  const auto share = static_cast<std::size_t>(check_share * run.visits());
  return std::min(std::clamp(share, fewest_check_rows, most_check_rows), run.total_rows);
}

std::size_t GrowthPolicy::next_check(const Workload& run, std::size_t step, bool grew) const {
  const std::size_t steps = run.steps();
  const bool fixed = run.settings.rank.has_value();
  if (step == 0 && !fixed) return std::max(steps / first_check_divisor, earliest_check);
  const double step_work =
      static_cast<double>(run.settings.batch_size) *
      run.costs.step(std::min(run.settings.rank.value_or(usual_rank), run.features()));
  const std::size_t shortest =
      std::max(steps / shortest_gap_divisor,
               static_cast<std::size_t>(std::ceil(check_cost(run) / (checking_share * step_work))));
  const std::size_t longest = std::max(steps * (fixed ? 2 : 1) / longest_gap_divisor, shortest);
  const std::size_t next =
      step + (grew ? std::min(shortest, steps / shortest_gap_divisor + earliest_check)
                   : std::clamp(2 * step, shortest, longest));
  const std::size_t last = steps - steps / last_check_divisor;
  if (!fixed && step + shortest <= last && next + shortest > last) return last;
  return next > last && !grew ? steps : next;
}

std::size_t GrowthPolicy::next_search(const Workload& run, std::size_t step) const {
  const std::size_t first =
      std::max(run.steps() / search_divisor, std::min(earliest_search, run.steps() / 4));
  if (step == 0) return first;
  return step == first && run.steps() >= twice_searched_steps ? first + first / 2 : 0;
}

std::size_t GrowthPolicy::search_rows(const Workload& run) const {
  const auto share = static_cast<std::size_t>(search_share * run.visits());
  const std::size_t fewest = std::clamp(run.total_rows / 4, fewest_search_rows, faint_search_rows);
  return std::clamp(share, fewest, most_search_rows);
}

RankDecision GrowthPolicy::decide(const Workload& run, const RemainderEstimate& estimate,
                                  std::size_t rank, std::size_t step) const {
  const bool late = step >= run.steps() - run.steps() / last_check_divisor;
  const double excess = estimate.error / ((late ? last_check_margin : 1) * run.tolerance());
  const double drift =
      estimate.drift / (run.tolerance() > loose_tolerance ? loose_drift_limit : drift_limit);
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
      static_cast<double>(run.total_rows) * run.costs.projection(next - rank) + 2 * check_cost(run);
  const double share = run.costs.share(next);
  if (next >= run.features() || share > largest_share || share + extra / left > 1) return {};
  return {next, drift > 1};
}

}  // namespace rankstream::stream
