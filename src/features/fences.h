#pragma once

#include <vector>

#include "core/warnings.h"
#include "features/summary.h"

/// Wild cells: a slip of the keyboard, or a code such as -9999. They lie so far from the rest of
/// their column that scaling it would flatten the rest.
namespace rankstream::features {

/// A fence for each of `columns` that has such cells. `training` has the rows of all processes, and
/// `summaries` describe every column of its table.
[[nodiscard]] std::vector<table::Fence> find_fences(const Subset& training,
                                                    const std::vector<std::size_t>& columns,
                                                    const std::vector<Summary>& summaries,
                                                    Communicator& processes);

/// Those of the schema's inputs that may get a fence: all numbers but the `kept` ones.
[[nodiscard]] std::vector<std::size_t> fenceable(const Schema& schema,
                                                 const std::vector<std::size_t>& kept);

/// Stores in the schema the fences and the extents of its inputs. `summaries` are those within
/// the fences. With `one_unit` the inputs share an extent.
void describe_inputs(const std::vector<table::Fence>& fences, const std::vector<Summary>& summaries,
                     bool one_unit, Schema& schema);

}  // namespace rankstream::features
