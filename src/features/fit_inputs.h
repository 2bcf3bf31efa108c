#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "core/warnings.h"
#include "features/summary.h"

namespace rankstream::features {

struct InputRules {
  const std::vector<std::size_t>& kept;  ///< Columns that are never taken for identifiers.
  std::optional<Scale> scale = {};
  bool flag_gaps = true;  ///< Gaps in numeric columns may get indicators.
  /// Each column becomes the features that it did in the first release, for weights that expect
  /// those.
  bool plain = false;
};

/// Learns the encoding of the inputs from the training rows. Columns that are empty or look like
/// identifiers are taken out of `schema.inputs`.
[[nodiscard]] InputEncoding fit_inputs(const Subset& training,
                                       const std::vector<Summary>& summaries,
                                       const InputRules& rules, Schema& schema,
                                       Communicator& processes, Warnings& warnings);

}  // namespace rankstream::features
