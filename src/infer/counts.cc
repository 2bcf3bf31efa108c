#include "infer/counts.h"

#include <algorithm>
#include <cmath>

#include "infer/column_names.h"

namespace rankstream::infer {

bool are_counts(const std::map<double, std::size_t>& values, const std::string& name) {
  constexpr double most_counted = 1000;
  const double highest = values.rbegin()->first;
  if (values.size() < 3 || values.begin()->first < 0 || highest > most_counted || names_class(name))
    return false;
  if (names_count(name)) return true;
  if (values.begin()->first > 0 || !values.contains(1)) return false;
  double rows = 0;
  double mean = 0;
  double variance = 0;
  for (const auto& [value, count] : values) {
    rows += static_cast<double>(count);
    mean += value * static_cast<double>(count);
    variance += value * value * static_cast<double>(count);
  }
  mean /= rows;
  const double odds = std::max((variance / rows - mean * mean) / mean - 1, 1e-6);
  const double shape = mean / odds;
  double chance = std::pow(1 + odds, -shape);
  double beyond = 1;
  double distance = 0;
  double noise = 0;
  for (int k = 0; k <= highest; ++k) {
    const auto found = values.find(k);
    distance +=
        std::abs((found != values.end() ? static_cast<double>(found->second) / rows : 0) - chance);
    noise += std::sqrt(chance * (1 - chance) / rows);
    beyond -= chance;
    chance *= (k + shape) / (k + 1) * odds / (1 + odds);
  }
  const double last = static_cast<double>(values.rbegin()->second) / rows;
  return beyond * rows < 5 && last < 0.01 + 3 / rows && distance < 0.15 + noise;
}

}  // namespace rankstream::infer
