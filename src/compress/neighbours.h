#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "encode/table_coder.h"

namespace rankstream::compressing {

inline constexpr std::size_t neighbours_each = 6;

/// For each row of the coder's table, so many rows that lie near it. They are the nearest within
/// the leaves of random projection trees, so a few may be missed, and some are listed twice.
[[nodiscard]] RowList find_neighbours(const encode::TableCoder& coder, std::uint64_t seed,
                                      ThreadPool& pool);

}  // namespace rankstream::compressing
