#pragma once

#include <cstddef>
#include <vector>

#include "spec/match.h"

/// LIBSVM files count their columns from 0 or from 1, and one whose first column is empty does not
/// say which. These two weigh both readings, and give places among all of the table's columns.
namespace rankstream::spec {

/// The share of some rows in which a column is not zero.
[[nodiscard]] double share_filled(const Table& table, std::size_t column);

/// For a model that was trained on a LIBSVM file, and a table of any format.
[[nodiscard]] Match match_to_libsvm_model(const DataSpec& spec, const Table& table);

/// For a LIBSVM file, and a model of another format whose inputs have these `places` in a row.
[[nodiscard]] Match match_libsvm_rows(const DataSpec& spec, const std::vector<std::size_t>& places,
                                      const Table& table);

}  // namespace rankstream::spec
