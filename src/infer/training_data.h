#pragma once

#include <filesystem>

#include "spec/dataset.h"

namespace rankstream::infer {

/// Reads rows to learn from, and infers the type and the role of each column. The last is the
/// target unless another is named, or the rows have labels apart.
[[nodiscard]] Dataset read_training(const spec::Source& source, const ReadOptions& options,
                                    Communicator& processes);

/// rankstream::read_dataset for one of several processes, which all read the same file.
[[nodiscard]] Dataset read_training(const std::filesystem::path& path, const ReadOptions& options,
                                    Communicator& processes);

}  // namespace rankstream::infer
