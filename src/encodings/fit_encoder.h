#pragma once

#include "core/warnings.h"
#include "encodings/encoder.h"
#include "features/summary.h"

namespace rankstream::encodings {

struct FittedEncoder {
  Encoder encoder;
  bool one_unit = false;  ///< The numbers are many, and alike: pixels, spectra or embeddings.
};

/// Learns every code from the rows' cells alone. Directions and statistics are left to be filled
/// in. Columns that are empty or look like identifiers, other than those in `kept`, are taken out
/// of `schema.inputs`. `statistics_width` is 0 if the targets are too many to have statistics.
[[nodiscard]] FittedEncoder fit_encoder(const features::Subset& training,
                                        const std::vector<std::size_t>& kept,
                                        std::optional<Scale> scale, std::size_t statistics_width,
                                        features::Schema& schema, Warnings& warnings);

}  // namespace rankstream::encodings
