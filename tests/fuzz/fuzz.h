#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "rankstream/error.h"
#include "table/table.h"

/// Each target defines this. An InputError is the only way in which it may fail.
void consume(std::string_view bytes);

/// Touches every cell and what it points to, so that the sanitizers see a table that lies.
inline void walk(const rankstream::table::Table& table) {
  constexpr std::size_t most_cells = 100000;
  for (std::size_t k = 0; k < std::min(table.rows() * table.columns.size(), most_cells); ++k) {
    const auto& column = table.columns[k % table.columns.size()];
    const volatile double cell = table.at(k / table.columns.size(), k % table.columns.size());
    const auto levels = static_cast<double>(column.levels.size());
    if (column.kind == rankstream::table::Kind::text && cell >= levels) std::abort();
  }
}

// NOLINTNEXTLINE(readability-identifier-naming, misc-definitions-in-headers)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    consume({reinterpret_cast<const char*>(data), size});
  } catch (const rankstream::InputError&) {
    return 0;
  }
  return 0;
}
