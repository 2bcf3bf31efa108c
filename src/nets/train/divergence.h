#pragma once

#include <cstddef>

#include "nets/train/state.h"

namespace rankstream::training {

/// Whether a step's mean loss is past any spike that training could recover from. The first loss
/// that it is shown sets the standard.
[[nodiscard]] bool has_exploded(const TrainContext& context, Counters& counters, double loss);

/// Throws a DivergedError for step `step`, counted from 1.
[[noreturn]] void diverged(const TrainContext& context, const Counters& counters, std::size_t step,
                           double loss);

/// Counts a step with this mean loss, or throws if it has exploded.
void count_step(const TrainContext& context, Counters& counters, double loss);

}  // namespace rankstream::training
