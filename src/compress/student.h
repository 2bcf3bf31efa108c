#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "compress/lesson.h"
#include "nets/optim/signs.h"

namespace rankstream::compressing {

/// A ReLU network in training, with codes of its own. A number has a ramp between each two of its
/// knots. The statistics of a category are learned with the weights: they are a factor of low rank
/// in place of a row of weights for each level.
struct Student {
  encode::Encoder encoder = {};
  model::Parameters weights = {};
  optim::UnitSigns signs = {};  ///< Empty unless a column is monotone.

  [[nodiscard]] encode::Encoding encoding() const {
    return {.bins = most_knots, .statistics = true, .sparse = encoder.sparse_features() > 0};
  }
  [[nodiscard]] encode::Layout layout() const { return {encoder, encoding()}; }
  [[nodiscard]] std::vector<std::size_t> hidden() const;
  [[nodiscard]] std::vector<Activation> activations() const;

  static constexpr std::size_t most_knots = 256;
};

/// Codes for every column that the real rows have values in. Pruning finds those that matter.
[[nodiscard]] encode::Encoder first_codes(const Original& original, const Table& real,
                                          ThreadPool& pool);

/// Random weights, from which it answers about the best constant.
[[nodiscard]] Student new_student(encode::Encoder codes, const std::vector<std::size_t>& hidden,
                                  const Lesson& lesson, std::uint64_t seed);

/// The number with the fewest digits within `slack` of `x`. Files spell numbers out.
[[nodiscard]] double shortened(double x, double slack);

}  // namespace rankstream::compressing
