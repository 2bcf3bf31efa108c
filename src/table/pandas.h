#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

/// What pandas adds to Arrow's tables.
namespace rankstream::table {

/// An index of evenly spaced integers, which has no column of its own.
struct RangeIndex {
  std::string name;
  std::uint64_t start;  ///< Both are in two's complement.
  std::uint64_t step;
  std::size_t size;

  [[nodiscard]] std::int64_t at(std::size_t row) const {
    return static_cast<std::int64_t>(start + step * row);
  }
};

struct PandasMetadata {
  std::set<std::string> index;  ///< These three name columns.
  std::set<std::string> categorical;
  std::set<std::string> text;
  std::optional<RangeIndex> range;  ///< Only if it has a name.
};

/// What cannot be understood is left out.
[[nodiscard]] PandasMetadata read_pandas_metadata(std::string_view json);

// These spell cells as pandas does in a CSV file, given the JSON `settings` of their type.

/// Empty for business days and parts of a second.
[[nodiscard]] std::string spell_period(std::int64_t ordinal, std::string_view settings);
[[nodiscard]] std::string spell_interval(std::string_view left, std::string_view right,
                                         std::string_view settings);

}  // namespace rankstream::table
