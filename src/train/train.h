#pragma once

#include "core/workers.h"
#include "rankstream/train.h"

namespace rankstream::training {

/// rankstream::train for one of several workers, each with its own rows in `data`.
[[nodiscard]] TrainReport train(const Dataset& data, const TrainOptions& options, Workers& workers);

}  // namespace rankstream::training
