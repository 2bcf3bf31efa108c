#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "fit/fit_data.h"

namespace rankstream::fitting {

/// The most rows that the sample has.
[[nodiscard]] inline std::size_t sample_rows(std::size_t numbers, std::size_t rank) {
  return std::clamp<std::size_t>(5'000'000 / numbers, 2 * rank, 8192);
}

/// Gives `encoder` the `rank` principal directions of its scaled numbers, from a sample of the
/// rows.
void add_directions(const FitData& data, std::size_t rank, std::uint64_t seed,
                    encode::Encoder& encoder);

}  // namespace rankstream::fitting
