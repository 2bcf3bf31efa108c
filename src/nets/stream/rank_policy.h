#pragma once

#include <optional>
#include <string>

#include "nets/stream/remainder_check.h"

namespace rankstream::stream {

/// What a check leads to.
struct RankDecision {
  std::optional<std::size_t> rank;  ///< Unset to go on with dense steps.
  bool quiet_features = false;      ///< The signal lies in features too quiet for the error.
};

/// Chooses the ranks and the checks of a mini-batch run.
class RankPolicy {
 public:
  virtual ~RankPolicy() = default;

  /// 0 if streaming would not pay.
  [[nodiscard]] virtual std::size_t first_rank(const Workload& run) const = 0;
  /// Why the run should be dense after all, or nothing. outside[k] is the share of the rows'
  /// squared length that k principal directions miss.
  [[nodiscard]] virtual std::string objection(const Workload& run,
                                              std::span<const double> outside) const = 0;
  /// How many of those directions to keep.
  [[nodiscard]] virtual std::size_t trimmed_rank(const Workload& /*run*/,
                                                 std::span<const double> outside) const {
    return outside.size() - 1;
  }
  [[nodiscard]] virtual std::size_t check_rows(const Workload& run) const = 0;
  /// The last check starts on more rows than the fewest, which would seldom decide the matter.
  [[nodiscard]] std::size_t last_check_rows(const Workload& run) const {
    return std::max<std::size_t>(check_rows(run), 3200);
  }
  /// The step after which the next check falls, given what happened at `step`.
  [[nodiscard]] virtual std::size_t next_check(const Workload& run, std::size_t step,
                                               bool grew) const = 0;
  [[nodiscard]] virtual RankDecision decide(const Workload& run, const RemainderEstimate& estimate,
                                            std::size_t rank, std::size_t step) const = 0;

  /// The step after which the next search for gain falls, or 0 for none.
  [[nodiscard]] virtual std::size_t next_search(const Workload& run, std::size_t step) const = 0;
  [[nodiscard]] virtual std::size_t search_rows(const Workload& run) const = 0;

  /// A gain counts as an error this many times as large. At the usual tolerance the basis may then
  /// miss half a percent of the rows, or of the targets' variance.
  double error_per_gain = 4;
  /// Adam's rate for a principal direction follows its variance to this power. Quiet directions
  /// need larger weights, and get there sooner.
  double rate_power = -0.25;
  std::size_t hurried_epochs = 10;  ///< Only up to here: a longer run would just memorise sooner.
  std::size_t basis_passes = 2;     ///< Of subspace iteration. The checks catch what two leave out.
};

/// Starts wide, grows when a check finds too much outside the basis, and goes dense when that
/// fails.
struct GrowthPolicy final : RankPolicy {
  /// Checks cannot see gradients that are small but add up, so the basis starts this wide at the
  /// usual tolerance. At looser ones it starts at no less than half of this, as the spectrum
  /// allows.
  std::size_t usual_rank = 128;
  double usual_tolerance = 0.02;
  /// What a trimmed basis may miss grows with the tolerance to this power. The error would allow a
  /// power of 2, but accuracy falls long before the error shows it.
  double trimming_power = 0.4;
  /// It starts a quarter wider where later layers are so large that this adds at most so much work.
  double cheap_widening = 0.08;
  /// From this many epochs at a constant rate a network memorises its rows, and needs twice the
  /// rank.
  std::size_t memorising_epochs = 50;
  /// Of dense training's work. A smaller saving is not worth the risk.
  double largest_share = 0.75;
  /// Rows with fewer features than this many ranks would gain little, and so must gain more surely.
  std::size_t wide_ratio = 4;
  double largest_narrow_share = 0.5;
  double largest_waste = 0.33;  ///< Of that work, lost if streaming is given up at the first check.
  /// A run this brief soon ends either way, so more of it may be put at risk.
  std::size_t brief_epochs = 2;
  double largest_brief_waste = 0.55;
  /// Checks are spaced so that they take at most this share of the streamed steps' work.
  double checking_share = 0.12;
  double check_work = 0.7;  ///< Per row, in dense steps: a check needs one full product, not two.
  double check_overhead = 1600;  ///< In rows: splitting the sums of its groups, and judging them.
  /// A check takes this share of the rows that the run visits, within bounds that keep it precise
  /// and cheap.
  double check_share = 0.01;
  std::size_t fewest_check_rows = 1600;
  std::size_t most_check_rows = 6400;
  /// The first check comes after 1/60 of the steps, before the network can memorise a label that
  /// lies outside the basis, but not before the first 20 have shaped it.
  std::size_t first_check_divisor = 60;
  std::size_t earliest_check = 20;
  double first_check_slack = 2;  ///< The error is always high at first, so only a gross one counts.
  /// The last chance to grow leaves 1/8 of the steps to use it, and aims below the tolerance so
  /// that the final check passes despite its noise.
  std::size_t last_check_divisor = 8;
  double last_check_margin = 0.92;
  /// Checks lie between 1/12 and 1/4 of the run apart, so they neither outweigh nor miss the steps.
  std::size_t shortest_gap_divisor = 12;
  std::size_t longest_gap_divisor = 4;
  /// Limits on RemainderEstimate::drift at the usual and at looser tolerances. Images stay below
  /// them, and no tolerance is meant to give up the label itself.
  double drift_limit = 0.1;
  double loose_drift_limit = 0.15;
  double loose_tolerance = 0.025;  ///< Those above this are the looser ones.
  /// A basis that has grown and still errs by this many tolerances is given up: directions taken
  /// from the gradient also fit the labels' noise.
  double hopeless_excess = 1.3;
  double largest_growth = 1.5;  ///< At one check, as a factor. The error seldom calls for more.
  /// Dense training takes a hundred times more rows than a search to leave the same saddle.
  double search_share = 1.0 / 80;
  std::size_t fewest_search_rows = 2304;
  /// But it soon finds a faint linear pattern, which a search sees only in about this many.
  std::size_t faint_search_rows = 5760;
  std::size_t most_search_rows = 40000;
  /// A search waits for a tenth of the steps, so that the errors left are those that the basis
  /// cannot mend. Most of the run then remains for dense steps.
  std::size_t search_divisor = 10;
  std::size_t earliest_search = 100;
  /// Weak effects can draw all the probes away from a strong one, in as many as one search of
  /// eight. A run that is long enough to learn such a label therefore searches again, from new
  /// starts.
  std::size_t twice_searched_steps = 2000;

  [[nodiscard]] std::size_t first_rank(const Workload& run) const override;
  [[nodiscard]] std::string objection(const Workload& run,
                                      std::span<const double> outside) const override;
  [[nodiscard]] std::size_t trimmed_rank(const Workload& run,
                                         std::span<const double> outside) const override;
  [[nodiscard]] std::size_t check_rows(const Workload& run) const override;
  [[nodiscard]] std::size_t next_check(const Workload& run, std::size_t step,
                                       bool grew) const override;
  [[nodiscard]] RankDecision decide(const Workload& run, const RemainderEstimate& estimate,
                                    std::size_t rank, std::size_t step) const override;
  [[nodiscard]] std::size_t next_search(const Workload& run, std::size_t step) const override;
  [[nodiscard]] std::size_t search_rows(const Workload& run) const override;

 private:
  [[nodiscard]] double check_cost(const Workload& run) const;
  [[nodiscard]] bool pays_from_start(const Workload& run, std::size_t rank) const;
  [[nodiscard]] std::size_t wanted_rank(const Workload& run) const;
};

}  // namespace rankstream::stream
