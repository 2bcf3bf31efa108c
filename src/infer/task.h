#pragma once

#include <cstddef>
#include <map>
#include <optional>

#include "core/warnings.h"
#include "spec/dataset.h"

namespace rankstream::infer {

/// What the caller knows of the task.
struct TaskHints {
  std::optional<Task> task = {};
  bool weighs_classes = false;
  std::size_t outputs = 0;  ///< Those of weights that are given, or 0.
};

inline constexpr std::size_t most_classes = 10000;

/// How often each cell of the first target occurs. It stops once they are too many for classes.
[[nodiscard]] std::map<double, std::size_t> count_values(const spec::TargetColumns& targets,
                                                         const RowList& rows);

/// Text is a class, and so are a few whole numbers unless they are counts. Many that count up from
/// 0 or 1 and recur may be classes or a quantity: the inputs decide, and a warning says what was
/// taken. Several targets of 0 and 1, or of no and yes, are labels.
[[nodiscard]] Task infer_task(const Dataset::Contents& data, const RowList& rows,
                              const TaskHints& hints, Warnings& warnings);

}  // namespace rankstream::infer
