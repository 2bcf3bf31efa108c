#pragma once

#include <span>
#include <string>
#include <vector>

#include "table/column_state.h"

namespace rankstream::table {

/// Gives each column of numbers or dates its decimal mark and date order, or else its `problem`.
/// Only cells such as 1,234 or 01/02/2024 need a choice. What the cell, the column's reading and
/// the separator say of one never depends on other rows. Those can settle what is still open, or
/// show that the file contradicts a reading. Returns what the file showed, in a few words each.
std::vector<std::string> settle_marks(std::span<ColumnState> columns, const Dialect& dialect,
                                      char separator, const Table& table);

}  // namespace rankstream::table
