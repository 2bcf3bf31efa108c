#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "core/matrix.h"
#include "rankstream/array.h"

namespace rankstream::kernels {

/// A number that is not zero, and the row of some matrix that it multiplies.
struct Entry {
  std::uint32_t index;
  float value;
};

/// Sets `places` to those of the first `count` cells that are not zero. NaN is not zero.
void find_nonzero(ArrayView::Pointer cells, std::size_t count, std::vector<std::uint32_t>& places);

/// out = the sum of value * (row `index` of `m`), on padded rows.
void combine_rows(std::span<const Entry> entries, ConstView m, float* out);

/// A batch's entries by feature. An entry's index is its row in the batch.
struct FeatureEntries {
  std::span<const std::uint32_t> features;
  const std::uint32_t* starts;  ///< Of each feature's entries, and their end.
  const Entry* entries;

  [[nodiscard]] std::span<const Entry> of(std::size_t k) const {
    return {entries + starts[k], entries + starts[k + 1]};
  }
};

/// Adds each feature's row of `weights`, times its factor and each entry, to that entry's `sums`.
void spread_features(FeatureEntries batch, const float* factors, ConstView weights, View sums);

/// A number for each of the features that go through a stage of the update together.
using FeatureLanes = std::array<float, vector_floats>;

/// Fills `gradients` with those of the features from `first` on, at most a vector's worth. Gives
/// their squared lengths, and those of the features' weights.
void gather_gradients(FeatureEntries batch, std::size_t first, ConstView deltas, ConstView weights,
                      View gradients, FeatureLanes& gradient_squares, FeatureLanes& weight_squares);

/// weights = keep * weights + rate * gradient, for each of those features.
void step_rows(std::span<const std::uint32_t> features, const FeatureLanes& keep,
               const FeatureLanes& rate, ConstView gradients, View weights);

/// x = exp(x), for numbers that are at most 0 and are padded to whole vectors.
void exponentiate(std::span<float> values);

/// out = a + b, on padded rows.
void add_rows(ConstView a, ConstView b, View out);

/// row = keep * row + weight * other, on padded rows.
void blend_row(float keep, float* row, float weight, const float* other, std::size_t columns);

}  // namespace rankstream::kernels
