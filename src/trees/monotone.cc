#include "trees/monotone.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

namespace rankstream::trees {

void keep_directions(std::span<const kernels::Split> splits, std::span<const Column> columns,
                     std::span<const double> weights, std::span<float> values) {
  std::vector<double> masses(weights.begin(), weights.end());
  std::vector<double> means(values.begin(), values.end());
  std::vector<std::pair<float, float>> sides(splits.size());
  for (std::size_t s = splits.size(); s-- > 0;) {
    const std::size_t leaf = splits[s].leaf;
    sides[s] = {means[leaf], means[s + 1]};
    masses[leaf] += masses[s + 1];
    means[leaf] += (means[s + 1] - means[leaf]) * masses[s + 1] / masses[leaf];
  }
  std::vector<float> lows(values.size(), -INFINITY);
  std::vector<float> highs(values.size(), INFINITY);
  for (std::size_t s = 0; s < splits.size(); ++s) {
    const kernels::Split& split = splits[s];
    const Column& column = columns[split.column];
    const float low = lows[s + 1] = lows[split.leaf];
    const float high = highs[s + 1] = highs[split.leaf];
    // A split that parts only the gaps from the numbers puts no numbers in order.
    if (column.direction == 0 || split.high == 0 || split.high >= column.top) continue;
    const float middle = std::midpoint(std::clamp(sides[s].first, low, high),
                                       std::clamp(sides[s].second, low, high));
    (column.direction > 0 ? highs : lows)[split.leaf] = middle;
    (column.direction > 0 ? lows : highs)[s + 1] = middle;
  }
  for (std::size_t leaf = 0; leaf < values.size(); ++leaf)
    values[leaf] = std::clamp(values[leaf], lows[leaf], highs[leaf]);
}

}  // namespace rankstream::trees
