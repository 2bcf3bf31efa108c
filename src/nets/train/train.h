#pragma once

#include <functional>

#include "nets/train/trainer.h"

namespace rankstream::training {

/// Sees a run before its first step and after each one.
using Observer = std::function<void(const Trainer&)>;

/// rankstream::train for one of several processes, which all have the same data and options.
[[nodiscard]] TrainReport train(const Dataset& given_data, const TrainOptions& given,
                                Communicator& processes, const Observer& observer = {});

}  // namespace rankstream::training
