#pragma once

#include <optional>
#include <string>
#include <vector>

#include "arrays.h"
#include "table/table.h"

namespace rankstream::python {

/// The cells of a column with `levels` are positions in them. A "code" is a whole number that a
/// double cannot hold.
void describe_column(table::Table& table, std::size_t j, const std::optional<std::string>& name,
                     const std::string& kind, std::vector<std::string> levels);

/// From a dict whose values are all lists of one length, or single cells. Any other gives nothing.
/// For a column that is not all numbers, truths or texts, `encode` gets its name and its cells, and
/// gives their numbers, a kind and levels.
[[nodiscard]] std::optional<table::Table> table_of_cells(const std::string& source,
                                                         const nb::dict& columns,
                                                         const nb::callable& encode);

}  // namespace rankstream::python
