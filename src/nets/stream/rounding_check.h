#pragma once

#include "nets/stream/context.h"

namespace rankstream::stream {

/// The gradient of a network as its steps take it, beside the same in float32 throughout.
struct RoundedNetwork {
  const model::Parameters& parameters;
  backprop::Examples stepped;
  backprop::Examples exact;
  float offset_scale = 1;
};

/// For mini-batches: the norm of the mean difference between the two, over all layers, as a share
/// of the root mean square norm of a batch of 200 rows' gradient. Each `round` draws other rows.
[[nodiscard]] double rounding_error(const TrainContext& context, const RoundedNetwork& network,
                                    std::size_t round);

/// The norm of the mean difference over all the rows.
[[nodiscard]] double rounding_norm(const TrainContext& context, const RoundedNetwork& network);

/// How many rows `rounding_error` takes.
inline constexpr std::size_t rounding_rows = 1600;

}  // namespace rankstream::stream
