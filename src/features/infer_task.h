#pragma once

#include "features/task.h"

namespace rankstream::features {

/// Text is a class, and so are a few whole numbers. Many that count up from 0 or 1 and recur may be
/// classes or a quantity: the inputs decide, and a warning says what was taken.
[[nodiscard]] Task infer_task(const Dataset::Contents& data, const RowList& rows,
                              const TaskHints& hints, Warnings& warnings);

}  // namespace rankstream::features
