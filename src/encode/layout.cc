#include "encode/layout.h"

#include <algorithm>
#include <cmath>

namespace rankstream::encode {
namespace {

// They leave the directions a mean variance of 1. What is fainter than a float's rounding stays so.
std::vector<float> whitening_scales(std::span<const double> variances, double power) {
  std::vector<double> scales;
  double total = 0;
  for (const double variance : variances) {
    scales.push_back(std::pow(variance + 1e-11 * variances[0] + 1e-30, -power / 2));
    total += variance * scales.back() * scales.back();
  }
  const double common = total > 0 ? std::sqrt(static_cast<double>(variances.size()) / total) : 0;
  std::vector<float> narrow(scales.size());
  std::ranges::transform(scales, narrow.begin(),
                         [&](double s) { return static_cast<float>(s * common); });
  return narrow;
}

// The values of t at which ramp k is 0, and at which it is full.
std::pair<std::size_t, std::size_t> ends_of(const Layout::Ramps& ramps, std::uint32_t k) {
  if (k < ramps.bins - ramps.anchor) return {ramps.anchor + k, ramps.anchor + k + 1};
  return {ramps.bins - k, ramps.bins - k - 1};
}

}  // namespace

Layout::Layout(const Encoder& encoder, const Encoding& chosen)
    : encoding(chosen),
      numbers(chosen.rank > 0 || chosen.alone ? chosen.rank : encoder.numbers.size()),
      dense(numbers + (chosen.statistics ? encoder.statistics() : 0)),
      sparse(chosen.sparse ? encoder.sparse_features() : 0),
      most_lookups(encoder.categories.size()),
      scales(whitening_scales(std::span(encoder.variances).first(chosen.rank), chosen.whitening)) {
  for (std::size_t j = 0; j < numbers; ++j)
    inputs.push_back(chosen.rank > 0 ? absent : encoder.numbers[j].input);
  for (const CategoryCode& code : encoder.categories) {
    if (chosen.statistics && code.has_statistics)
      inputs.insert(inputs.end(), encoder.statistics_width, code.input);
  }
  for (std::size_t j = 0; j < encoder.numbers.size() && chosen.wanted().numbers; ++j)
    add_ramps(encoder.numbers[j], j);
  if (chosen.alone) return;
  for (const CategoryCode& code : encoder.categories) {
    first_indicators.push_back(static_cast<std::uint32_t>(looked_up()));
    chained.insert(chained.end(), code.width(), 0);
    inputs.insert(inputs.end(), code.width(), code.input);
  }
}

FloatMatrix Layout::Ramps::curve(ConstView weights) const {
  FloatMatrix sums(bins + 1, weights.columns);
  for (std::uint32_t k = 0; k < bins; ++k) {
    const auto [from, to] = ends_of(*this, k);
    for (std::size_t j = 0; j < weights.columns; ++j)
      sums(to, j) = sums(from, j) + height * weights(first + k, j);
  }
  return sums;
}

void Layout::Ramps::follow(ConstView curve, View weights) const {
  for (std::uint32_t k = 0; k < bins; ++k) {
    const auto [from, to] = ends_of(*this, k);
    for (std::size_t j = 0; j < weights.columns; ++j)
      weights(first + k, j) = (curve(to, j) - curve(from, j)) / height;
  }
}

void Layout::add_ramps(const NumberCode& code, std::size_t number) {
  const auto bins = static_cast<std::uint32_t>(
      code.knots.empty() ? 0 : std::min(encoding.bins, code.knots.size() - 1));
  if (bins == 0 && !code.gaps) return;
  Ramps own{
      static_cast<std::uint32_t>(number), static_cast<std::uint32_t>(looked_up()), bins, 0, 0, {}};
  if (bins > 0) {
    own.anchor = static_cast<std::uint32_t>(std::lround(code.place(code.center) * bins));
    own.height = 2 / std::sqrt(static_cast<float>(std::max(bins, 4U)));
  }
  own.apart = code.direction != 0;
  most_lookups += 2 + (own.apart ? bins : 0);
  for (std::uint32_t k = 0; k < bins; ++k)
    chained.push_back(!own.apart && k != 0 && k != bins - own.anchor ? 1 : 0);
  if (code.gaps) {
    own.gap = looked_up();
    chained.push_back(0);
  }
  inputs.resize(dense + looked_up(), code.input);
  ramps.push_back(own);
}

}  // namespace rankstream::encode
