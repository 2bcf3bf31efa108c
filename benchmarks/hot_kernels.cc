// Times each hot kernel on one core, taking turns with a loop of nothing but its kind of work.
// Prints a line for each turn: the kernel, that kind, and what each does in a second.

#include <fmt/ranges.h>

#include <array>
#include <functional>
#include <string_view>
#include <vector>

#include "core/monitor.h"
#include "core/names.h"
#include "core/processor.h"
#include "core/random.h"
#include "kernels/bfloat16.h"
#include "kernels/cells.h"
#include "kernels/integers.h"
#include "kernels/update.h"
#include "nets/backprop/pass.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hot_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/terms-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rankstream::kernels::HWY_NAMESPACE {
namespace {

// Twelve chains hide the latency of two units, and touch no memory.
template <class Terms>
double rate_of(float factor, std::size_t per_word) {
  constexpr std::size_t chains = 12;
  constexpr std::size_t rounds = 400'000;
  const Vector scale = constant(factor);
  Vector sums[chains];
  for (std::size_t i = 0; i < chains; ++i) sums[i] = constant(factor + static_cast<float>(i));
  const Stopwatch stopwatch;
  for (std::size_t round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
    for (Vector& sum : sums) sum = Terms::add(scale, scale, sum);
  }
  Vector total = constant(0);
  for (const Vector& sum : sums) total = hn::Add(total, sum);
  [[maybe_unused]] const volatile float sink = hn::GetLane(total);
  return static_cast<double>(chains * rounds * lanes * per_word) / stopwatch.seconds();
}

double peak_rate(std::string_view kind, float factor) {
  if (kind == "float32") return rate_of<FloatTerms>(factor, 1);
#if HWY_TARGET == HWY_AVX3
  if (kind == "bfloat16") return rate_of<NativePairs>(factor, 2);
  return kind == "int8" ? rate_of<FusedByteQuads>(factor, 4)
                        : rate_of<FusedIntegerPairs>(factor, 2);
#else
  return rate_of<IntegerPairs>(factor, 2);
#endif
}

}  // namespace
}  // namespace rankstream::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rankstream::kernels {
namespace {

HWY_EXPORT(peak_rate);

constexpr std::size_t classes = 10;
constexpr std::size_t pixels = 784;
constexpr std::size_t images = 60'000;

FloatMatrix random_matrix(std::size_t rows, std::size_t columns) {
  Random random(0, Stream::points);
  FloatMatrix matrix(rows, columns);
  for (std::size_t i = 0; i < rows; ++i)
    std::generate_n(matrix.view().row(i), columns, [&] { return random.symmetric(); });
  return matrix;
}

// Bytes a second, of a plain sum over more memory than the caches hold.
double memory_rate() {
  static const FloatMatrix large = random_matrix(1, std::size_t{1} << 25U);
  const Stopwatch stopwatch;
  [[maybe_unused]] const volatile float sink = squared_length(large.view().data, large.columns());
  return static_cast<double>(large.columns() * sizeof(float)) / stopwatch.seconds();
}

// `work` is multiply-adds without any padding, or else bytes.
void take_turns(std::string_view name, std::string_view kind, std::size_t work,
                const std::function<void()>& kernel) {
  for (int turn = 0; turn < 41; ++turn) {
    const double peak =
        kind == "memory" ? memory_rate() : HWY_DYNAMIC_DISPATCH(peak_rate)(kind, 0.5F);
    const Stopwatch stopwatch;
    kernel();
    fmt::print("{}\t{}\t{}\t{}\n", name, kind, static_cast<double>(work) / stopwatch.seconds(),
               peak);
  }
}

// Whole steps, with their rounding, loss and update. Only the products count as work.
void time_steps(const std::vector<std::size_t>& widths, std::size_t batch,
                StepPrecision precision) {
  constexpr std::size_t rows = 5000;
  const FloatMatrix projected = random_matrix(rows, widths[0]);
  objective::Targets targets;
  for (std::size_t i = 0; i < rows; ++i) targets.labels.push_back(scramble(0, i) % classes);
  const encode::MatrixSource source(projected);
  model::Parameters weights = model::random_parameters(widths, 0);
  std::array others{weights.zeros_like(), weights.zeros_like(), weights.zeros_like()};
  std::vector activations(widths.size() - 1, Activation::relu);
  activations.back() = Activation::softmax;
  backprop::Pass pass({&source, &targets, {}, precision}, weights, activations,
                      objective::objective_for(Activation::softmax));
  std::size_t products = 0;
  for (std::size_t i = 1; i < widths.size(); ++i)
    products += (i > 1 ? 3 : 2) * widths[i - 1] * widths[i];
  const auto step = [&](Rows some) {
    pass.use(weights);
    pass.differentiate(some, others[0]);
    for (std::size_t layer = 0; layer + 1 < widths.size(); ++layer) {
      const auto numbers = [&](model::Parameters& all) { return all.layers[layer].view().data; };
      const std::array<const float*, 1> parts{numbers(others[0])};
      update({.rate = 1e-3F, .first_decay = 0.9F, .second_decay = 0.999F},
             {numbers(weights), numbers(others[1]), numbers(others[2]), parts}, 0,
             weights.layers[layer].storage().size());
    }
  };
  take_turns(fmt::format("Steps of {}, on {} rows each", fmt::join(widths, "-"), batch),
             name_of(precision), rows * products, [&] { in_blocks(source.all(), batch, step); });
}

void time_projection(std::span<const std::uint8_t> bytes, ConstView basis) {
  const IntegerMatrix whole(basis);
  constexpr std::size_t rows = 10'400;
  FloatMatrix packed(104, whole.words.rows());
  FloatMatrix projected(rows, basis.columns);
  const auto project = [&](Rows some) {
    for (std::size_t i = 0; i < some.count; ++i)
      whole.pack(bytes.subspan(some[i] * pixels, pixels), packed.view().row(i));
    multiply_bytes(packed, whole, nullptr, projected.view().row_range(some.first, some.count));
  };
  take_turns("Projecting 784 bytes on 128 directions", whole.per_word == 4 ? "int8" : "int16",
             rows * pixels * basis.columns, [&] {
               in_blocks({0, rows}, packed.rows(), project);
             });
}

void time_scaling(std::span<const std::uint8_t> bytes) {
  std::array<std::array<double, pixels>, 7> sums{};
  const Totals totals{sums[0].data(), sums[1].data(), sums[2].data(), sums[3].data(),
                      sums[4].data(), sums[5].data(), sums[6].data()};
  std::vector<WeightedRow> rows(images);
  for (std::size_t i = 0; i < images; ++i) rows[i] = {&bytes[i * pixels], 1};
  take_turns("Means and deviations of 784 bytes", "memory", bytes.size(),
             [&] { add_cells(rows, pixels, totals); });
}

// A batch's 4,000 features among 200,000. Their weights count once, as they are fetched.
void time_sparse_steps() {
  constexpr std::size_t batch = 200;
  constexpr std::size_t touched = 4000;
  constexpr std::size_t steps = 20;
  const FloatMatrix weights = random_matrix(200'000, 100);
  FloatMatrix sums(batch, weights.columns());
  const std::vector factors(touched, 1.0F);
  const RowList starts = rows_in({0, touched + 1});
  std::vector<Entry> entries(touched);
  for (std::uint32_t k = 0; k < touched; ++k) entries[k] = {k / 20, 1};
  const RowList features = Random(0, Stream::points).sample(weights.rows(), steps * touched);
  take_turns("Sparse rows times their weights", "memory",
             features.size() * weights.columns() * sizeof(float), [&] {
               for (std::size_t first = 0; first < features.size(); first += touched)
                 spread_features({{&features[first], touched}, starts.data(), entries.data()},
                                 factors.data(), weights, sums);
             });
}

void time_all() {
  std::vector precisions{StepPrecision::float32};
  if (has_bfloat16()) precisions.push_back(StepPrecision::bfloat16);
  if (has_integer_products()) precisions.push_back(StepPrecision::int16);
  for (const std::size_t rank : {10, 64})
    time_steps({rank, 100, classes}, 5000, StepPrecision::float32);
  for (const StepPrecision precision : precisions) {
    time_steps({128, 256, classes}, 200, precision);
    time_steps({160, 512, 512, classes}, 200, precision);
  }
  std::vector<std::uint8_t> bytes(images * pixels);
  for (std::size_t i = 0; i < bytes.size(); ++i)
    bytes[i] = static_cast<std::uint8_t>(scramble(1, i));
  const FloatMatrix basis = random_matrix(pixels, 128);
  if (has_integer_products()) time_projection(bytes, basis);
  if (has_byte_products()) time_projection(bytes, round_to_bytes(basis));
  time_scaling(bytes);
  time_sparse_steps();
}

}  // namespace
}  // namespace rankstream::kernels

int main() {
  const rankstream::FlushDenormals flush;
  rankstream::kernels::time_all();
}
#endif
