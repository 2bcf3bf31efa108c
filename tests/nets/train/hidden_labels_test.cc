// Targets that depend on directions outside the principal ones, where the mean gradient is nearly
// zero. Each generator is tried with several seeds, as it is and after a rotation.

#include <cmath>
#include <numbers>

#include "support/support.h"

namespace rankstream {
namespace {

enum class Shape { none, disc, tails, product, bowl, rare };

constexpr std::size_t loud = 140;
constexpr std::size_t width = 520;
constexpr std::size_t training_rows = 20000;
constexpr std::size_t held_rows = 4000;

// `a` and `b` are standard normal and lie outside the basis; `seen` lies inside it.
float target_for(Shape shape, double a, double b, double seen) {
  switch (shape) {
    case Shape::disc: return a * a + b * b < std::log(4) ? 1 : 0;
    case Shape::tails: return std::abs(a) > 1.5 ? 2.0F : static_cast<float>(seen > 0);
    case Shape::product: return a * b > 0 ? 1 : 0;
    case Shape::bowl: return static_cast<float>(seen + a * a);
    case Shape::rare: return static_cast<float>(seen + a);
    case Shape::none: break;
  }
  return seen > 0 ? 1 : 0;
}

test::Sample generate(Shape shape, bool rotated, std::uint64_t seed) {
  test::Dice dice(seed);
  const FloatMatrix mirror = dice.matrix(1, width);
  const double mirror_square = dot(mirror, mirror);
  test::Sample sample{training_rows + held_rows, width};
  std::vector<double> x(width);
  for (std::size_t i = 0; i < sample.rows; ++i) {
    for (std::size_t j = 0; j < width; ++j) {
      const double size = j < loud ? 20 / static_cast<double>(20 + j) : 0.01;
      x[j] = size * std::sqrt(12.0) * (dice.uniform() - 0.5);
    }
    double a = dice.normal();
    const double b = dice.normal();
    if (shape == Shape::rare) {
      const std::size_t flag = dice.below(1000);
      a = flag < 40 ? 6 * std::cos(static_cast<double>(flag)) : 0;
      if (flag < 40) x[400 + flag] = 1;
    } else {
      x[400] = 0.1 * a;
      x[450] = 0.1 * b;
    }
    sample.y.push_back(target_for(shape, a, b, x[0]));
    // A reflection, and then butterflies that spread every direction over all the columns.
    double along = 0;
    for (std::size_t j = 0; j < width && rotated; ++j) along += x[j] * mirror(0, j);
    for (std::size_t j = 0; j < width; ++j) x[j] -= 2 * along * mirror(0, j) / mirror_square;
    for (std::size_t gap = 1; gap < width && rotated; gap *= 2) {
      for (std::size_t j = 0; j + gap < width; ++j) {
        if ((j & gap) != 0) continue;
        const double sum = (x[j] + x[j + gap]) / std::numbers::sqrt2;
        x[j + gap] = (x[j] - x[j + gap]) / std::numbers::sqrt2;
        x[j] = sum;
      }
    }
    sample.x.insert(sample.x.end(), x.begin(), x.end());
  }
  return sample;
}

double score_of(const TrainReport& report) {
  const Score score = report.test.value_or(Score{});
  return score.accuracy.value_or(score.r2.value_or(0));
}

// How far the streamed run's score falls short of the dense one's.
double shortfall(Shape shape, bool rotated, std::uint64_t seed) {
  const test::Sample all = generate(shape, rotated, seed);
  const test::Sample sample = all.slice(0, training_rows);
  const test::Sample held_out = all.slice(training_rows, held_rows);
  TrainOptions options{.scale = Scale::shared,
                       .hidden = {{48}},
                       .epochs = 30,
                       .test = held_out.view(),
                       .seed = seed,
                       .threads = 1};
  const TrainReport streamed = train(sample.view(), options);
  EXPECT_GT(streamed.streamed_steps, 0) << streamed.note;
  if (shape == Shape::none) {
    EXPECT_EQ(streamed.streamed_steps, streamed.steps) << streamed.note;
    EXPECT_EQ(streamed.remainder_gain, 0);
    return 0;
  }
  options.dense = true;
  const double dense = score_of(train(sample.view(), options));
  // After a rotation, dense training itself may stay on the saddle.
  EXPECT_GT(score_of(streamed), std::max(dense - 0.02, 0.85)) << streamed.note;
  return std::max(dense - score_of(streamed), 0.0);
}

class HiddenLabel : public testing::TestWithParam<std::tuple<Shape, bool>> {};

// Two dense runs on the disc can differ by 0.013, and rounding alone makes a run another one.
TEST_P(HiddenLabel, IsLearnedAsDenseTrainingLearnsIt) {
  const auto [shape, rotated] = GetParam();
  double sum = 0;
  for (const std::uint64_t seed : {1U, 2U, 3U}) sum += shortfall(shape, rotated, seed);
  EXPECT_LT(sum / 3, 0.01);
}

INSTANTIATE_TEST_SUITE_P(Generators, HiddenLabel,
                         testing::Combine(testing::Values(Shape::none, Shape::disc, Shape::tails,
                                                          Shape::product, Shape::bowl, Shape::rare),
                                          testing::Bool()));

TEST(FixedRank, ReportsAMissedToleranceForALabelOutsideTheBasis) {
  const test::Sample sample = generate(Shape::disc, false, 3).slice(0, training_rows);
  const TrainReport report =
      train(sample.view(), {.scale = Scale::shared, .hidden = {{48}}, .epochs = 30, .rank = 128});
  EXPECT_GT(report.remainder_gain, 0.05);
  EXPECT_EQ(report.tolerance_met, false);
}

}  // namespace
}  // namespace rankstream
