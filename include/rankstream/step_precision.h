#pragma once

namespace rankstream {

/// The numbers that a training step multiplies. Sums and weights are float32 under all.
enum class StepPrecision { float32, bfloat16, int16 };

}  // namespace rankstream
