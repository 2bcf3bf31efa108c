#pragma once

#include <cstdint>

#include "features/prepare.h"

namespace rankstream::features {

/// Of the training rows' cells and targets as they were read, and of the columns' roles. It does
/// not depend on how the rows are shared among threads and processes.
[[nodiscard]] std::uint32_t checksum(const Prepared& prepared, ThreadPool& pool,
                                     Communicator& processes);

}  // namespace rankstream::features
