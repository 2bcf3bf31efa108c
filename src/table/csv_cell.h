#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "rankstream/dialect.h"

namespace rankstream::table {

// Each function takes a trimmed cell.

/// Whether the cell says "no value" in any kind of column.
[[nodiscard]] bool is_missing(std::string_view cell, const Dialect& dialect);

/// Whether it says so among numbers, where "-" or "none" cannot be a category.
[[nodiscard]] bool is_missing_number(std::string_view cell, const Dialect& dialect);

/// The numbers among the texts that the dialect names as missing.
[[nodiscard]] std::vector<double> missing_codes(const Dialect& dialect);

/// Whether it is one of them, perhaps after it was stored as a float.
[[nodiscard]] inline bool is_code(double value, std::span<const double> codes) {
  return std::ranges::any_of(
      codes, [&](double code) { return value == code || value == static_cast<float>(code); });
}

/// In the fewest digits. A fraction that a float holds exactly, such as 0.10000000149, is 0.1.
[[nodiscard]] std::string spell_number(double value);

/// True or false, as Python, R, JSON and spreadsheets write them.
[[nodiscard]] std::optional<bool> parse_truth(std::string_view cell);

/// A finite number, with any bound and perhaps with the `unit`; or true or false as 1 or 0.
[[nodiscard]] std::optional<double> parse_value(std::string_view cell, char decimal = '.',
                                                std::string_view unit = {});

/// Whether the two are one unit: "year" and "Years" are, but mW and MW are not.
[[nodiscard]] bool is_same_unit(std::string_view one, std::string_view other);

/// Reads two or more numbers in brackets or braces, with commas or spaces between them.
[[nodiscard]] bool parse_vector(std::string_view cell, std::vector<double>& entries);

enum class Look { missing, value, text };

/// What the cell looks like before its column is known. A value is a number, a date or a vector.
[[nodiscard]] Look look_of(std::string_view cell, const Dialect& dialect);

}  // namespace rankstream::table
