#pragma once

#include <cstdint>
#include <vector>

#include "core/rows.h"

namespace rankstream::training {

struct Split {
  RowList training = {};
  RowList validation = {};
};

/// Holds out about `share` of `rows` at random, evenly along `strata`: one class index or target
/// value for each row. If `classes` is set, every class keeps at least one row for training.
[[nodiscard]] Split split_rows(const RowList& rows, const std::vector<double>& strata, bool classes,
                               double share, std::uint64_t seed);

}  // namespace rankstream::training
