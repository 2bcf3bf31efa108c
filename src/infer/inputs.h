#pragma once

#include <cstddef>
#include <optional>

#include "core/warnings.h"
#include "spec/dataset.h"
#include "spec/profile.h"

namespace rankstream::infer {

struct InputOptions {
  std::optional<Scale> scale = {};
  bool rich =
      false;  ///< The encoder can use the words of free text, and sparse beside dense columns.
};

/// Decides from the training rows which of the spec's inputs are used, and what they are. Columns
/// that are empty or look like identifiers are taken out, and the others get their fences and
/// extents. `training` has the rows of all processes.
[[nodiscard]] spec::Profile infer_inputs(const Dataset::Contents& data,
                                         const spec::Subset& training, const InputOptions& options,
                                         spec::DataSpec& spec, ThreadPool& pool,
                                         Communicator& processes, Warnings& warnings);

/// Whether a column counts the rows from 0 or 1, or from anywhere under a name that ends in "id".
[[nodiscard]] bool counts_rows(const table::Table& table, std::size_t column);

/// Refuses a column whose texts did not all fit in the memory limit.
void require_listed(const table::Table& table, std::size_t column);

}  // namespace rankstream::infer
