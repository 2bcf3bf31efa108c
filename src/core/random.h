#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace rankstream {

/// Each use of randomness has a stream of its own. The numbers are part of what a seed means.
enum class Stream : std::uint32_t {
  weights = 1,
  batches = 2,
  basis = 3,
  checks = 4,
  split = 5,
  factors = 6,
  points = 7,
  starts = 8,
  probes = 9,
  gains = 10,
  rounding = 11,
  dropout = 12,
  folds = 13,
  members = 14,
  shuffles = 15,
  samples = 16
};

/// A number that looks random and follows from `key` and `position` alone (SplitMix64). It is for
/// places where a block of Philox would cost too much.
constexpr std::uint64_t scramble(std::uint64_t key, std::uint64_t position) {
  std::uint64_t x = key + (position + 1) * 0x9E3779B97F4A7C15U;
  x = (x ^ x >> 30U) * 0xBF58476D1CE4E5B9U;
  x = (x ^ x >> 27U) * 0x94D049BB133111EBU;
  return x ^ x >> 31U;
}

/// Philox counter-based numbers: a sequence depends on the seed, the stream and the round (an
/// epoch, a layer), and on nothing that happened before. It is the same on every platform.
class Random {
 public:
  Random(std::uint64_t seed, Stream stream, std::uint64_t round = 0)
      : seed_(seed), stream_(stream), round_(round) {}

  [[nodiscard]] std::uint32_t bits();
  /// Uniform on (-1, 1).
  [[nodiscard]] float symmetric();
  /// Uniform on (-1, 1), in double precision.
  void fill(std::span<double> values);
  /// The numbers below `count` in a random order.
  [[nodiscard]] std::vector<std::uint32_t> permutation(std::size_t count);
  /// `size` different numbers below `count`, in a random order.
  [[nodiscard]] std::vector<std::uint32_t> sample(std::size_t count, std::size_t size);

 private:
  std::uint64_t seed_;
  Stream stream_;
  std::uint64_t round_;
  std::uint64_t position_ = 0;
  std::array<std::uint32_t, 4> block_{};
};

}  // namespace rankstream
