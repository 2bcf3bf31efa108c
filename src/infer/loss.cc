#include "infer/loss.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace rankstream::infer {
namespace {

// Of one target, for a unit of exposure.
struct Distribution {
  double lowest = INFINITY;
  double highest = 0;
  double mean = 0;
  double deviation = 0;
  double skewness = 0;
  bool whole = true;
  std::size_t zeros = 0;
};

Distribution distribution_of(const spec::TargetColumns& columns, const RowList& rows,
                             std::size_t k) {
  Distribution found;
  double total = 0;
  const auto for_each = [&](const auto& action) {
    for (const std::size_t row : rows) {
      const double value = columns.number(row, k);
      const double exposure = columns.exposure(row);
      if (!std::isnan(value)) action(value / exposure, columns.weight(row) * exposure);
    }
  };
  for_each([&](double rate, double weight) {
    total += weight;
    found.mean += weight * (rate - found.mean) / total;
    found.lowest = std::min(found.lowest, rate);
    found.highest = std::max(found.highest, rate);
    found.whole = found.whole && rate == std::floor(rate);
    found.zeros += rate == 0 ? 1 : 0;
  });
  for_each([&](double rate, double weight) {
    const double miss = rate - found.mean;
    found.deviation += weight * miss * miss / total;
    found.skewness += weight * miss * miss * miss / total;
  });
  found.deviation = std::sqrt(found.deviation);
  if (found.deviation > 0) found.skewness /= std::pow(found.deviation, 3);
  return found;
}

// Much of such a target lies so near 0, beside its spread, that squared errors would answer below.
bool wants_positive_mean(const Distribution& spread) {
  if (spread.lowest < 0 || spread.mean <= 0 || (spread.whole && spread.highest <= 1)) return false;
  if (spread.whole && spread.zeros > 0 && spread.skewness > 0.5 &&
      spread.deviation > spread.mean / 2)
    return true;
  return spread.skewness > 2 && spread.deviation > spread.mean;
}

void require_admitted(const spec::TargetColumns& columns, const RowList& rows, std::size_t k,
                      const Distribution& spread, const Loss& loss) {
  for (const std::size_t row : rows) {
    const double value = columns.number(row, k);
    if (std::isnan(value) || objective::admits(loss, value)) continue;
    refuse("{}: the target is {}, but `loss={}` needs {}. Correct it, or give {}.",
           columns.table->place(row, columns.columns[k]), value, name_of(loss.kind),
           loss.kind == LossKind::gamma ? "amounts above 0" : "counts or amounts of 0 or more",
           Message(spread.lowest == 0 ? "`loss=tweedie`, which allows zeros" : "`loss=squared`"));
  }
  if (spread.mean <= 1 / spec::largest_input && objective::form_of(loss).link == Activation::exp)
    refuse("{}: every target is 0, so there is nothing to learn. Name the target with `target`.",
           columns.name(k));
}

}  // namespace

void settle_loss(const spec::TargetColumns& columns, const RowList& rows,
                 const std::optional<Loss>& given, spec::Target& target) {
  std::vector<Distribution> spreads;
  spreads.reserve(columns.columns.size());
  for (std::size_t k = 0; k < columns.columns.size(); ++k)
    spreads.push_back(distribution_of(columns, rows, k));
  const bool exposed = columns.exposure_column != absent;
  target.loss_given = given || exposed;
  if (given) {
    target.loss = *given;
  } else if (exposed || std::ranges::all_of(spreads, wants_positive_mean)) {
    target.loss = {LossKind::poisson};
  }
  constexpr double largest = std::numeric_limits<double>::max();
  for (std::size_t k = 0; k < spreads.size(); ++k) {
    const Distribution& spread = spreads[k];
    require_admitted(columns, rows, k, spread, target.loss);
    spec::Extent& limits =
        target.limits.emplace_back(spec::Extent{spread.lowest < 0 ? -largest : 0, largest});
    if (target.link() == Activation::exp) {
      target.offset[k] = 0;
      target.factor[k] = 1 / spread.mean;
      // exp would turn a far row's score into any answer. The rounding hides the highest target.
      limits.highest = std::exp2(std::ceil(std::log2(spread.highest)) + 3);
    } else if (exposed) {
      target.offset[k] = spread.mean;
      target.factor[k] = spread.deviation > 1 / spec::largest_input ? 1 / spread.deviation : 1;
    }
  }
  if (std::ranges::all_of(spreads, [](const Distribution& spread) { return spread.lowest < 0; }))
    target.limits.clear();
}

}  // namespace rankstream::infer
