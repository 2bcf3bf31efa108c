#pragma once

#include <string>
#include <vector>

#include "infer/types.h"
#include "support/support.h"
#include "table/read_table.h"

namespace rankstream::test {

using Grid = std::vector<std::vector<std::string>>;

inline table::Table parse(std::string_view bytes, const Dialect& dialect = {}) {
  return table::parse_table(io::Bytes(bytes), infer::open_request(dialect), "file");
}

/// The names (if any), then each row. A gap is "", and a column's problem is thrown.
Grid grid_of(const table::Table& table);

/// Why the bytes, or one of their columns, cannot be read; empty if they can.
inline std::string problem_with(std::string_view bytes, const Dialect& dialect = {}) {
  return refusal([&] { grid_of(parse(bytes, dialect)); });
}

}  // namespace rankstream::test
