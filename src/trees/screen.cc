#include "trees/screen.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/random.h"

namespace rankstream::trees {

Screen::Screen(std::span<const Column> columns, const Settings& settings)
    : columns_(columns), gains_(columns.size()), trees_(columns.size()) {
  for (std::size_t j = 0; j < columns.size(); ++j) {
    if (columns[j].top > 0 && (settings.derived || !columns[j].derived))
      offered_.push_back(static_cast<std::uint16_t>(j));
  }
  const auto share = static_cast<std::size_t>(
      std::ceil(settings.column_share * static_cast<double>(offered_.size())));
  wide_ = std::ranges::count_if(offered_, [&](std::size_t j) { return !columns[j].derived; }) > 200;
  constexpr std::size_t fewest = 3;  // Or no tree could follow an interaction.
  count_ = std::min({std::max(share, fewest), settings.most_columns, offered_.size()});
}

// Every column starts as if it had done well in one tree.
double Screen::merit(std::size_t column) const {
  return (gains_[column] + 2) / (trees_[column] + 1);
}

// The earliest of exponential clocks are a sample without replacement (Efraimidis and Spirakis).
// No column is ever ruled out. Derived ones are many, and so count half.
const std::vector<std::uint16_t>& Screen::draw(std::uint64_t key) {
  std::vector<std::pair<float, std::uint16_t>> clocks;
  clocks.reserve(offered_.size());
  for (const std::uint16_t j : offered_) {
    const float uniform = (static_cast<float>(scramble(key, j) >> 41U) + 0.5F) * 0x1p-23F;
    const double own = merit(j);
    const double weight = ((wide_ ? own * own : own) + 0.1) * (columns_[j].derived ? 0.5 : 1);
    clocks.emplace_back(-std::log(uniform) / weight, j);
  }
  std::ranges::nth_element(clocks, clocks.begin() + static_cast<std::ptrdiff_t>(count_));
  drawn_.resize(count_);
  for (std::size_t k = 0; k < count_; ++k) drawn_[k] = clocks[k].second;
  return drawn_;
}

// What matters changes as boosting goes on, so old trees count less.
void Screen::record(std::span<const kernels::Split> splits, std::span<const float> gains) {
  constexpr double memory = 0.98;
  for (const std::uint16_t j : drawn_) {
    gains_[j] *= memory;
    trees_[j] = trees_[j] * memory + 1;
  }
  const double total = std::accumulate(gains.begin(), gains.end(), 0.0);
  for (std::size_t s = 0; s < splits.size(); ++s)
    gains_[splits[s].column] += gains[s] * static_cast<double>(count_) / total;
}

}  // namespace rankstream::trees
