#include "nets/train/split.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/random.h"
#include "nets/optim/moment_policy.h"

namespace rankstream::training {
namespace {

// Each class gives its share; what rounding takes from one class is made up by the next.
void hold_out_classes(const std::vector<std::uint32_t>& order, const std::vector<double>& strata,
                      double part, std::vector<bool>& held) {
  std::size_t taken = 0;
  for (std::size_t first = 0, end = 0; first < order.size(); first = end) {
    while (end < order.size() && strata[order[end]] == strata[order[first]]) ++end;
    const auto due = static_cast<std::size_t>(std::llround(part * static_cast<double>(end)));
    const auto most = static_cast<std::size_t>(std::ceil(part * static_cast<double>(end - first)));
    const std::size_t count = std::min({due - std::min(due, taken), most, end - first - 1});
    for (std::size_t i = 0; i < count; ++i) held[order[first + i]] = true;
    taken += count;
  }
}

// One row at random from each of as many bands of the target.
void hold_out_bands(const std::vector<std::uint32_t>& order, double part, Random& random,
                    std::vector<bool>& held) {
  const auto due = static_cast<std::size_t>(std::llround(part * static_cast<double>(order.size())));
  const std::size_t bands = std::min(due, order.size() - 1);
  for (std::size_t band = 0; band < bands; ++band) {
    const Range range = share(order.size(), bands, band);
    held[order[range.first + random.bits() % range.count]] = true;
  }
}

}  // namespace

Split split_rows(const RowList& rows, const std::vector<double>& strata, bool classes, double share,
                 std::uint64_t seed) {
  Random random(seed, Stream::split);
  std::vector<std::uint32_t> order = random.permutation(rows.size());
  std::vector<std::uint32_t> place(order.size());
  for (std::uint32_t k = 0; k < order.size(); ++k) place[order[k]] = k;
  std::ranges::sort(order, {}, [&](std::uint32_t i) { return std::pair(strata[i], place[i]); });
  std::vector<bool> held(rows.size());
  if (classes) {
    hold_out_classes(order, strata, share, held);
  } else {
    hold_out_bands(order, share, random, held);
  }
  Split split;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    (held[i] ? split.validation : split.training).push_back(rows[i]);
  }
  return split;
}

}  // namespace rankstream::training
