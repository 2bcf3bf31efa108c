#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "table/table.h"

namespace rankstream::table {

/// Whether the first lines have the form `label index:value index:value ...`.
[[nodiscard]] bool is_libsvm(std::string_view text);

/// A sparse table whose columns are named by their indices, with "label" last. Column "0" exists
/// only if the file uses it, so files that count from 0 and from 1 both keep their meaning.
[[nodiscard]] Table read_libsvm(const io::Bytes& file, const std::string& source);

}  // namespace rankstream::table
