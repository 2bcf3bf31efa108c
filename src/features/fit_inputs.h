#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "core/warnings.h"
#include "features/summary.h"

namespace rankstream::features {

/// Learns the encoding of the inputs from the training rows. Columns that are empty or look like
/// identifiers, other than those in `kept`, are taken out of `schema.inputs`.
[[nodiscard]] InputEncoding fit_inputs(const Subset& training,
                                       const std::vector<Summary>& summaries,
                                       const std::vector<std::size_t>& kept,
                                       std::optional<Scale> scale, Schema& schema,
                                       Communicator& processes, Warnings& warnings);

}  // namespace rankstream::features
