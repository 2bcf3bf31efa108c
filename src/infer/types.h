#pragma once

#include <cstddef>
#include <span>

#include "table/column_state.h"

namespace rankstream::infer {

/// Decides from what a pass saw whether each column holds numbers, dates or texts, and with which
/// unit and zone. It serves as a Request's `infer`.
void infer_types(const table::Table& table, std::span<table::ColumnState> columns, bool whole);

/// Whether a column's numbers are dates such as 20210131.
[[nodiscard]] bool holds_compact_dates(const table::Table& table, std::size_t column);

/// Whether a spelling that `rows` have is meant, where its commonest twin has `most`. The others
/// are slips.
[[nodiscard]] constexpr bool is_common(std::size_t rows, std::size_t most) {
  return (rows >= 3 && rows * 10 >= most) || (rows >= 10 && rows * 25 >= most);
}

/// A request for a table that no model describes.
[[nodiscard]] inline table::Request open_request(const Dialect& dialect = {}) {
  return {.dialect = dialect, .infer = infer_types};
}

}  // namespace rankstream::infer
