#include "objective/auc.h"

#include <algorithm>
#include <cmath>

#include "core/random.h"

namespace rankstream::objective {
namespace {

// Twice the number of `sorted` above `value`, with ties as halves. The search has no branch, since
// each of its tests is a toss-up.
std::size_t twice_above(std::span<const float> sorted, float value) {
  if (value < sorted.front()) return 2 * sorted.size();
  const float* low = sorted.data();
  for (std::size_t left = sorted.size(); left > 1; left -= left / 2)
    low += low[left / 2] <= value ? left / 2 : 0;
  const auto not_above = static_cast<std::size_t>(low - sorted.data()) + 1;
  const auto ties = *low < value ? 0 : low + 1 - std::lower_bound(sorted.data(), low, value);
  return 2 * (sorted.size() - not_above) + static_cast<std::size_t>(ties);
}

}  // namespace

RocArea::RocArea(std::size_t columns, std::size_t rows) : columns_(columns) {
  constexpr std::size_t most_kept = std::size_t{1} << 19U;
  thinning_ = std::max<std::size_t>(divide_up(rows * columns, most_kept), 1);
  kept_.reserve(rows * columns / thinning_ * 101 / 100);
}

void RocArea::add(std::size_t row, std::span<const double> probabilities,
                  std::span<const double> truths) {
  if (thinning_ > 1 && scramble(0, row) % thinning_ != 0) return;
  for (std::size_t k = 0; k < columns_; ++k)
    kept_.push_back(static_cast<float>(probabilities[k] * (2 * truths[k] - 1)));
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
    std::vector<float> positives;
    for (std::size_t i = k; i < all.size(); i += columns_) {
      if (!std::isnan(all[i]) && !std::signbit(all[i])) positives.push_back(all[i]);
    }
    std::ranges::sort(positives);
    std::size_t pairs = 0;
    std::size_t in_order = 0;
    for (std::size_t i = k; i < all.size() && !positives.empty(); i += columns_) {
      if (std::isnan(all[i]) || !std::signbit(all[i])) continue;
      pairs += 2 * positives.size();
      in_order += twice_above(positives, -all[i]);
    }
    if (pairs == 0) continue;
    sum += static_cast<double>(in_order) / static_cast<double>(pairs);
    ++count;
  }
  return count > 0 ? std::optional(sum / count) : std::nullopt;
}

}  // namespace rankstream::objective
