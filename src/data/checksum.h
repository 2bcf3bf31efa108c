#pragma once

#include <cstdint>

#include "data/prepare.h"

namespace rankstream::data {

/// Of the training rows' cells and targets as they were read, and of the columns' roles. It does
/// not depend on how the rows are shared among threads and workers.
[[nodiscard]] std::uint32_t checksum(const Prepared& prepared, Team& team, Workers& workers);

}  // namespace rankstream::data
