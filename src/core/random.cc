#include "core/random.h"

#include <Random123/philox.h>

#include <algorithm>
#include <numeric>

namespace rankstream {
namespace {

std::uint32_t low(std::uint64_t value) { return static_cast<std::uint32_t>(value); }
std::uint32_t high(std::uint64_t value) { return static_cast<std::uint32_t>(value >> 32U); }

}  // namespace

std::uint32_t Random::bits() {
  const std::size_t slot = position_ % block_.size();
  if (slot == 0) {
    const r123::Philox4x32::ctr_type counter = {{low(position_ / block_.size()), low(round_),
                                                 high(round_),
                                                 static_cast<std::uint32_t>(stream_)}};
    const auto words = r123::Philox4x32()(counter, {{low(seed_), high(seed_)}});
    std::ranges::copy(words, block_.begin());
  }
  ++position_;
  return block_[slot];
}

float Random::symmetric() { return (static_cast<float>(bits() >> 9U) + 0.5F) * 0x1p-22F - 1.0F; }

void Random::fill(std::span<double> values) {
  for (double& value : values) value = (bits() + 0.5) * 0x1p-31 - 1;
}

std::vector<std::uint32_t> Random::permutation(std::size_t count) {
  std::vector<std::uint32_t> order(count);
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t j = high(std::uint64_t{bits()} * (i + 1));
    order[i] = order[j];
    order[j] = low(i);
  }
  return order;
}

std::vector<std::uint32_t> Random::sample(std::size_t count, std::size_t size) {
  std::vector<std::uint32_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  for (std::size_t i = 0; i < size; ++i)
    std::swap(order[i], order[i + high(std::uint64_t{bits()} * (count - i))]);
  order.resize(size);
  return order;
}

}  // namespace rankstream
