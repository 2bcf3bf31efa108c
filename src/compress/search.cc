#include "compress/search.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <ranges>
#include <utility>

#include "compress/bound.h"

namespace rankstream::compressing {
namespace {

constexpr std::size_t most_runs = 4;
constexpr std::size_t most_rungs = 12;  // In a run. Each may have one more between it and the next.
constexpr double risk_of_each = total_risk / (2 * most_runs * most_rungs);

class Searcher {
 public:
  Searcher(Ladder& ladder, const Workshop& workshop, const RealRows& bounding)
      : ladder_(ladder),
        workshop_(workshop),
        coverage_(workshop.options.coverage),
        bounding_(bounding),
        spread_(root_mean_square(distances_from_mean(workshop.learned.answers))) {}

  // Two brief runs show what less room would cost. But where the original is smooth, knots that it
  // does not need only add noise, and less may gain. The rows that choose are few here, so the
  // largest stands unless another is far nearer.
  Choice nearest() {
    constexpr double brief = 0.05;
    const Rung top = ladder_.top(1);
    if (top.packed.rms < 0.015 * spread_) {
      descend(top, [](const Rung& /*rung*/) { return false; });
    } else if (const std::optional<Rung> next = ladder_.below(top, 0.4, brief)) {
      ladder_.below(*next, 0.4, brief);
    }
    const Packed& least = *std::ranges::min_element(ladder_.tried(), {}, &Packed::rms);
    return look(least.rms < 0.6 * top.packed.rms ? least : top.packed, total_risk);
  }

  Choice knee() {
    descend(ladder_.top(1), [&](const Rung& rung) { return is_past_knee(rung.packed); });
    return look(*std::ranges::find_if(std::views::reverse(ladder_.tried()),
                                      [&](const Packed& own) { return is_past_knee(own); }),
                total_risk);
  }

  // Few rows cannot share the risk out. So the nearest network is tested first, and only if it
  // passes the small one that the choosing rows pick. In that fixed order each test has the whole
  // risk, but what they show is the tolerance, and no less.
  Choice smallest_in_order(double tolerance) {
    const auto passes = [&](const Packed& own) {
      return std::ranges::max(own.deviations) <= 0.8 * tolerance;
    };
    descend(ladder_.top(1), [&](const Rung& rung) { return passes(rung.packed); });
    const std::vector<Packed>& tried = ladder_.tried();
    Choice best = look(*std::ranges::min_element(tried, {}, &Packed::rms), total_risk);
    if (best.error > tolerance) return best;
    const auto small = std::ranges::find_if(std::views::reverse(tried), passes);
    const bool holds = small != tried.rend() && look(*small, total_risk).error <= tolerance;
    return {holds ? *small : best.packed, tolerance};
  }

  // Which networks a run can make does not depend on the bound's rows, or on the tolerance. So
  // their bounds all hold together, and a tolerance that one search names as its best is met by the
  // next.
  Choice smallest(double tolerance) {
    Choice best{{}, HUGE_VAL};
    double gain = 0.6;
    for (std::size_t run = 0;; ++run) {
      const double before = best.error;
      std::optional<Rung> met;
      descend(ladder_.top(std::pow(3, run)), [&](const Rung& rung) {
        const Choice own = look(rung.packed, risk_of_each);
        if (own.error <= tolerance) met = rung;
        if (own.error <= tolerance || own.error < best.error) best = own;
        return own.error <= tolerance;
      });
      if (met) {
        const std::optional<Rung> between = ladder_.below(*met, 0.7);
        const Choice own = look(between.value_or(*met).packed, risk_of_each);
        return own.error <= tolerance ? own : look(met->packed, risk_of_each);
      }
      // It goes on while the last gain, repeated, would come near the tolerance.
      if (run > 0) gain = best.error / before;
      const std::size_t left = most_runs - 1 - run;
      if (left == 0 || gain > 0.97 || best.error * std::pow(gain, left) > 1.1 * tolerance)
        return best;
    }
  }

 private:
  [[nodiscard]] Choice look(const Packed& packed, double risk) const {
    const Predictions answers = answers_for(*packed.model, bounding_, workshop_.pool);
    return {packed, bound_of(deviations_of(bounding_.answers, answers.values), coverage_, risk)};
  }

  // No larger one has gained a tenth for each doubling, or much beside the answers' own spread.
  [[nodiscard]] bool is_past_knee(const Packed& small) const {
    return std::ranges::all_of(ladder_.tried(), [&](const Packed& large) {
      const double doublings =
          std::log2(static_cast<double>(large.bytes) / static_cast<double>(small.bytes));
      return doublings <= 0 || small.rms - large.rms <=
                                   std::max(doublings, 0.5) * (0.1 * large.rms + 0.002 * spread_);
    });
  }

  // Shows `is_wanted` a top and its halves in turn, until one is neither wanted nor near the best.
  void descend(Rung top, const std::function<bool(const Rung&)>& is_wanted) {
    double least = top.packed.rms;
    std::optional<Rung> rung = std::move(top);
    for (std::size_t count = 1; rung; ++count) {
      least = std::min(least, rung->packed.rms);
      if ((!is_wanted(*rung) && rung->packed.rms > 1.4 * least) || count == most_rungs) return;
      rung = ladder_.below(*rung, 0.5);
    }
  }

  Ladder& ladder_;
  const Workshop& workshop_;
  double coverage_;
  const RealRows& bounding_;
  double spread_;  // Of the original's answers.
};

}  // namespace

std::size_t rows_to_try_all(double coverage) { return rows_needed(coverage, risk_of_each); }

Choice search(Ladder& ladder, const Workshop& workshop, const RealRows& bounding) {
  Searcher searcher(ladder, workshop, bounding);
  const CompressOptions& options = workshop.options;
  if (!options.tolerance) return options.max_bytes ? searcher.nearest() : searcher.knee();
  return bounding.places.size() >= rows_to_try_all(options.coverage)
             ? searcher.smallest(*options.tolerance)
             : searcher.smallest_in_order(*options.tolerance);
}

}  // namespace rankstream::compressing
