#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

#include "compress/original.h"
#include "rankstream/compress.h"

namespace rankstream::compressing {

[[nodiscard]] inline std::size_t likeliest(std::span<const double> probabilities) {
  return static_cast<std::size_t>(std::ranges::max_element(probabilities) - probabilities.begin());
}

/// Adds to a report how the model differs from the original on some rows of `data`: on the whole,
/// and where it differs most.
void describe_differences(const model::Model& model, const Table& data, const RealRows& rows,
                          ThreadPool& pool, CompressReport& report);

}  // namespace rankstream::compressing
