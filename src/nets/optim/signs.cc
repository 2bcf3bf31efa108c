#include "nets/optim/signs.h"

#include <algorithm>
#include <array>

namespace rankstream::optim {

UnitSigns signs_in_turn(std::span<const std::size_t> hidden) {
  constexpr std::array<float, 3> turns{1, -1, 0};
  UnitSigns signs;
  for (const std::size_t units : hidden) {
    std::vector<float>& own = signs.emplace_back(units);
    for (std::size_t j = 0; j < units; ++j) own[j] = turns.at(j % turns.size());
  }
  return signs;
}

Signs::Signs(const encode::Encoder& encoder, const encode::Layout& layout,
             const spec::Target& target, UnitSigns units) {
  const std::vector<encode::NumberCode>& numbers = encoder.numbers;
  std::vector<float> features(layout.head());
  for (std::size_t j = 0; j < layout.numbers; ++j)
    features[j] = static_cast<float>(numbers[j].direction);
  for (const encode::Layout::Ramps& ramps : layout.ramps) {
    for (std::size_t k = 0; k < ramps.bins; ++k)
      features[layout.dense + ramps.first + k] = static_cast<float>(
          numbers[ramps.number].direction * (k < ramps.bins - ramps.anchor ? 1 : -1));
  }
  signs_.push_back(std::move(features));
  std::ranges::move(units, std::back_inserter(signs_));
  std::vector<float>& outputs = signs_.emplace_back(target.outputs(), 1);
  if (!target.classes.empty()) outputs[1 - target.positive] = -1;
}

void Signs::enforce(model::Parameters& weights, float factor) const {
  for (std::size_t layer = 0; layer + 1 < signs_.size(); ++layer) {
    const std::vector<float>& ends = signs_[layer + 1];
    for (std::size_t i = 0; i < signs_[layer].size(); ++i) {
      const float sign = signs_[layer][i];
      if (sign == 0) continue;
      float* row = weights.weights(layer).row(i);
      for (std::size_t j = 0; j < ends.size(); ++j) {
        const float agreed = sign * ends[j] * row[j];
        row[j] = sign * ends[j] * std::max(agreed, factor * agreed);
      }
    }
  }
}

}  // namespace rankstream::optim
