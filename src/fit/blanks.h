#pragma once

#include <cstddef>
#include <span>

#include "core/thread_pool.h"
#include "model/model.h"

namespace rankstream::fitting {

/// Prepares for gaps in those of these inputs that had none in training. Members may take a gap in
/// a category for a rare level with an extreme target, so it counts as the level that brings the
/// background's answers nearest to their mean over all levels. Intervals learn what each gap costs.
void prepare_for_blanks(std::span<const std::size_t> inputs, ThreadPool& pool, model::Model& model);

}  // namespace rankstream::fitting
