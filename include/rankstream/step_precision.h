#pragma once

namespace rankstream {

/// The numbers that a training step multiplies. Sums and weights are float32 under both.
enum class StepPrecision { float32, bfloat16 };

}  // namespace rankstream
