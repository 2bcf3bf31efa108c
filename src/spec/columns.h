#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "table/table.h"

/// Finding the columns that a user names.
namespace rankstream::spec {

/// "pose" for "pose[3]", which is how an entry of a vector is named; else empty.
[[nodiscard]] std::string_view vector_name(std::string_view name);

/// Some of the names of a table's columns, for a message.
[[nodiscard]] std::string name_list(const table::Table& table);

/// The columns that `choice` names: by header, by number from 1, or as a list or range of those.
/// After a NUL, a number is never taken for a header. Columns of a sparse table that have no entry
/// may be `absent`.
[[nodiscard]] std::vector<std::size_t> find_columns(const table::Table& table,
                                                    const std::string& choice,
                                                    const Message& option);

}  // namespace rankstream::spec
