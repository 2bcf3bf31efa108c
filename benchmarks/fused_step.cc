// Times one core's streamed step, taking turns with a loop of nothing but multiply-adds. Prints a
// line for each turn: the rank, then the step's and the loop's multiply-adds a second.

#include <fmt/core.h>

#include <array>

#include "core/monitor.h"
#include "core/processor.h"
#include "core/random.h"
#include "kernels/update.h"
#include "nets/backprop/pass.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "fused_step.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rankstream::kernels::HWY_NAMESPACE {
namespace {

// Twelve chains hide the latency of two units, and touch no memory.
double peak_rate(float factor, float* sink) {
  constexpr std::size_t chains = 12;
  constexpr std::size_t rounds = 400'000;
  const Vector scale = constant(factor);
  Vector sums[chains];
  for (std::size_t i = 0; i < chains; ++i) sums[i] = constant(factor + static_cast<float>(i));
  const Stopwatch stopwatch;
  for (std::size_t round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
    for (Vector& sum : sums) sum = hn::MulAdd(sum, scale, scale);
  }
  Vector total = constant(0);
  for (const Vector& sum : sums) total = hn::Add(total, sum);
  *sink = hn::GetLane(total);
  return chains * rounds * lanes / stopwatch.seconds();
}

}  // namespace
}  // namespace rankstream::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rankstream::kernels {
namespace {

HWY_EXPORT(peak_rate);

// The shape of `gd` on MNIST 5k.
constexpr std::size_t rows = 5000;
constexpr std::size_t units = 100;
constexpr std::size_t classes = 10;

FloatMatrix random_rows(std::size_t columns, Random& random) {
  FloatMatrix matrix(rows, columns);
  for (float& entry : matrix.storage()) entry = random.symmetric();
  return matrix;
}

void take_turns(std::size_t rank) {
  Random random(0, Stream::points);
  const FloatMatrix projected = random_rows(rank, random);
  const FloatMatrix offsets = random_rows(units, random);
  objective::Targets targets;
  for (std::size_t i = 0; i < rows; ++i) targets.labels.push_back(random.bits() % classes);
  const encode::MatrixSource source(projected);
  model::Parameters weights = model::random_parameters(std::array{rank, units, classes}, 0);
  model::Parameters gradient = weights.zeros_like();
  backprop::Pass pass({&source, &targets, offsets}, weights,
                      std::array{Activation::relu, Activation::softmax},
                      objective::objective_for(Activation::softmax));

  // Only the five products count, without their padding.
  const auto useful = static_cast<double>(rows * units * (2 * rank + 3 * classes));
  for (int turn = 0; turn < 201; ++turn) {
    const Stopwatch stopwatch;
    pass.use(weights);
    pass.differentiate(source.all(), gradient);
    for (std::size_t layer = 0; layer < 2; ++layer) {
      const std::span numbers = weights.layers[layer].storage();
      const std::array<const float*, 1> parts{gradient.layers[layer].storage().data()};
      update({.gradient_scale = 1.0F / rows, .rate = 0.01F},
             {.weights = numbers.data(), .gradients = parts}, 0, numbers.size());
    }
    const double rate = useful / stopwatch.seconds();
    float sink = 0;
    fmt::print("{} {} {}\n", rank, rate, HWY_DYNAMIC_DISPATCH(peak_rate)(0.5F, &sink));
  }
}

}  // namespace
}  // namespace rankstream::kernels

int main() {
  const rankstream::FlushDenormals flush;
  for (const std::size_t rank : {10, 64, 160}) rankstream::kernels::take_turns(rank);
}
#endif
