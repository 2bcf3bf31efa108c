#pragma once

#include <string_view>

#include "rankstream/dialect.h"

namespace rankstream::table {

// Each function takes a trimmed cell.

/// Whether the cell says "no value" in any kind of column.
[[nodiscard]] bool is_missing(std::string_view cell, const Dialect& dialect);

/// Whether it says so among numbers, where "-" or "none" cannot be a category.
[[nodiscard]] bool is_missing_number(std::string_view cell, const Dialect& dialect);

enum class Look { missing, value, text };

/// What the cell looks like before its column is known. A value is a number or date, however spelt.
[[nodiscard]] Look look_of(std::string_view cell, const Dialect& dialect);

}  // namespace rankstream::table
