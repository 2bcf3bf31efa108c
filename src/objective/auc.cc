#include "objective/auc.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/random.h"

namespace rankstream::objective {
namespace {

// How many of `sorted` are at most `value`. The search has no branch, since each of its tests is a
// toss-up.
std::size_t count_up_to(std::span<const float> sorted, float value) {
  if (value < sorted.front()) return 0;
  const float* low = sorted.data();
  for (std::size_t left = sorted.size(); left > 1; left -= left / 2)
    low += low[left / 2] <= value ? left / 2 : 0;
  return static_cast<std::size_t>(low - sorted.data()) + 1;
}

// Of one column of the kept rows. A pair counts by the product of its weights, and a tie as half.
std::optional<double> area_of(std::span<const float> all, std::size_t width, std::size_t column) {
  std::vector<std::pair<float, float>> positives;
  for (std::size_t i = 0; i < all.size(); i += width) {
    if (!std::isnan(all[i + column]) && !std::signbit(all[i + column]))
      positives.emplace_back(all[i + column], all[i + width - 1]);
  }
  std::ranges::sort(positives);
  std::vector<float> values;
  std::vector<double> below{0};
  for (const auto& [value, weight] : positives) {
    if (values.empty() || values.back() != value) {
      values.push_back(value);
      below.push_back(below.back());
    }
    below.back() += weight;
  }
  double pairs = 0;
  double in_order = 0;
  for (std::size_t i = 0; i < all.size() && !values.empty(); i += width) {
    const float value = -all[i + column];
    if (std::isnan(value) || std::signbit(value)) continue;
    const std::size_t k = count_up_to(values, value);
    const double tied = k > 0 && values[k - 1] == value ? below[k] - below[k - 1] : 0;
    pairs += all[i + width - 1] * below.back();
    in_order += all[i + width - 1] * (below.back() - below[k] + tied / 2);
  }
  return pairs > 0 ? std::optional(in_order / pairs) : std::nullopt;
}

}  // namespace

RocArea::RocArea(std::size_t columns, std::size_t rows) : columns_(columns) {
  constexpr std::size_t most_kept = std::size_t{1} << 19U;
  thinning_ = std::max<std::size_t>(divide_up(rows * columns, most_kept), 1);
  kept_.reserve(rows * (columns + 1) / thinning_ * 101 / 100);
}

void RocArea::add(std::size_t row, std::span<const double> probabilities,
                  std::span<const double> truths, double weight) {
  if (thinning_ > 1 && scramble(0, row) % thinning_ != 0) return;
  for (std::size_t k = 0; k < columns_; ++k)
    kept_.push_back(static_cast<float>(probabilities[k] * (2 * truths[k] - 1)));
  kept_.push_back(static_cast<float>(weight));
}

std::optional<double> RocArea::finish(Communicator& processes) const {
  std::vector<float> joined;
  if (processes.count() > 1) {
    // They travel as a sum with zeros, which would lose the sign of a probability of 0.
    std::vector<double> own(kept_.begin(), kept_.end());
    for (double& value : own) value += std::copysign(1e-60, value);
    const std::vector<double> shared = processes.concatenate(own);
    joined.assign(shared.begin(), shared.end());
  }
  const std::vector<float>& all = processes.count() > 1 ? joined : kept_;
  double sum = 0;
  double count = 0;
  for (std::size_t k = 0; k < columns_; ++k) {
    const std::optional<double> area = area_of(all, columns_ + 1, k);
    sum += area.value_or(0);
    count += area ? 1 : 0;
  }
  return count > 0 ? std::optional(sum / count) : std::nullopt;
}

}  // namespace rankstream::objective
