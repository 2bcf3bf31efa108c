#pragma once

#include <cstddef>

#include "infer/task.h"

/// What is to be learned from a data set: from which rows, with which targets and weights.
namespace rankstream::infer {

/// The rows that have a target and a weight above 0. Refuses data with nothing to learn from, or
/// with too many rows for the caller to spend `row_bytes` on each.
[[nodiscard]] RowList usable_rows(const Dataset::Contents& data, std::size_t row_bytes,
                                  Warnings& warnings);

/// Gives the data's target its task, with its classes or labels. Numbers are not yet scaled.
[[nodiscard]] spec::Target infer_target(const Dataset::Contents& data, const RowList& rows,
                                        const TaskHints& hints, Warnings& warnings);

/// Standardises numeric targets, unless `scale` is none, and warns of wild ones. `rows` are those
/// of all processes, which all know the targets.
void fit_target_scale(const Dataset::Contents& data, const RowList& rows, Scale scale,
                      ThreadPool& pool, spec::Target& target, Warnings& warnings);

}  // namespace rankstream::infer
