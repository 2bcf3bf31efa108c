#include <hwy/targets.h>

#include <cmath>

#include "kernels/bfloat16.h"
#include "kernels/integers.h"
#include "support/rig.h"

namespace rankstream::training {
namespace {

namespace oracle = test::oracle;

class RoundedSteps : public test::EachTarget {};

TEST_P(RoundedSteps, StayWithinBfloat16OfAPlainLoopAndReportTheirError) {
  const test::Sample sample = test::smooth_targets(300, 21, 2, 1);
  const std::vector<Layer> start =
      test::random_layers({21, 35, 18, 2}, Activation::tanh, Activation::identity, 2);
  oracle::Net net = oracle::from(start);
  for (int step = 0; step < 5; ++step) oracle::blend(1, net, -0.1, oracle::gradient(net, sample));
  const double moved = oracle::distance(net, oracle::from(start));
  for (const Optimizer optimizer : {Optimizer::sgd, Optimizer::gd}) {
    test::Rig rig(sample, start,
                  {.optimizer = optimizer,
                   .epochs = 5,
                   .learning_rate = 0.1,
                   .schedule = Schedule::constant,
                   .precision = StepPrecision::bfloat16});
    rig.advance(5);
    EXPECT_GT(oracle::distance(rig.weights(), net), 1e-4 * moved);
    EXPECT_LT(oracle::distance(rig.weights(), net), 0x1p-7 * moved);
    ASSERT_TRUE(rig.trainer);
    const TrainReport report = rig.trainer->finish(Network(start));
    EXPECT_GT(report.error, 5e-4);
    EXPECT_LT(report.error, 2e-2);
    EXPECT_EQ(report.rounding_error, report.error);
  }
}

TEST_P(RoundedSteps, AreTenTimesNearerInInt16) {
  const test::Sample sample = test::smooth_targets(300, 21, 2, 1);
  const std::vector<Layer> start =
      test::random_layers({21, 35, 18, 2}, Activation::tanh, Activation::identity, 2);
  oracle::Net net = oracle::from(start);
  for (int step = 0; step < 5; ++step) oracle::blend(1, net, -0.1, oracle::gradient(net, sample));
  test::Rig rig(sample, start,
                {.optimizer = Optimizer::sgd,
                 .epochs = 5,
                 .learning_rate = 0.1,
                 .schedule = Schedule::constant,
                 .precision = StepPrecision::int16});
  rig.advance(5);
  EXPECT_LT(oracle::distance(rig.weights(), net),
            0x1p-11 * oracle::distance(net, oracle::from(start)));
  ASSERT_TRUE(rig.trainer);
  const TrainReport report = rig.trainer->finish(Network(start));
  EXPECT_GT(report.rounding_error, 1e-6);
  EXPECT_LT(report.rounding_error, 1e-3);
}

// Under a narrower target, the processor's own bfloat16 is out of reach.
TEST_P(RoundedSteps, AreNeverEmulatedByChoice) {
  const StepPrecision chosen = kernels::quickest_precision();
  EXPECT_TRUE(GetParam() == HWY_AVX3 || chosen != StepPrecision::bfloat16);
  EXPECT_EQ(chosen == StepPrecision::int16,
            GetParam() == HWY_AVX2 || (kernels::has_byte_products() && !kernels::has_bfloat16()));
}

RANKSTREAM_ON_EACH_TARGET(RoundedSteps);

TEST(AutomaticPrecision, IsGivenUpWhenItTakesTooMuchOfTheTolerance) {
  const test::Sample sample = test::low_rank_classes(1000, 30, 5, 3, 0.3, 3);
  const auto start = test::random_layers({30, 20, 3}, Activation::relu, Activation::softmax, 4);
  for (const double tolerance : {0.2, 0.0005}) {
    test::Rig rig(sample, start,
                  {.epochs = 20,
                   .batch_size = 100,
                   .learning_rate = 0.01,
                   .tolerance = tolerance,
                   .precision = StepPrecision::bfloat16,
                   .auto_precision = true});
    rig.advance(200);
    ASSERT_TRUE(rig.trainer);
    const TrainReport report = rig.trainer->finish(Network(start));
    EXPECT_EQ(report.precision == StepPrecision::bfloat16, tolerance > 0.1);
    EXPECT_EQ(report.error > 0, tolerance > 0.1);
    EXPECT_EQ(report.tolerance_met, true);
  }
}

TEST(AutomaticPrecision, FollowsTheProcessorButNeverRoundsDenseRuns) {
  const test::Sample sample = test::low_rank_classes(6000, 120, 5, 3, 0.3, 5);
  const StepPrecision chosen = train(sample.view(), {.epochs = 10}).settings.precision;
  EXPECT_EQ(chosen == StepPrecision::bfloat16, kernels::has_bfloat16());
  EXPECT_EQ(chosen == StepPrecision::int16,
            kernels::has_integer_products() && !kernels::has_bfloat16());
  const TrainReport dense = train(sample.view(), {.epochs = 10, .dense = true});
  EXPECT_EQ(dense.settings.precision, StepPrecision::float32);
  EXPECT_EQ(dense.error, 0);
}

TEST(NamedPrecision, CountsAgainstTheTolerance) {
  const test::Sample sample = test::low_rank_classes(1000, 30, 5, 3, 0.3, 6);
  for (const Optimizer optimizer : {Optimizer::adam, Optimizer::gd}) {
    const TrainReport report = train(sample.view(), {.optimizer = optimizer,
                                                     .epochs = 20,
                                                     .tolerance = 1e-4,
                                                     .precision = StepPrecision::bfloat16});
    EXPECT_EQ(report.precision, StepPrecision::bfloat16);
    EXPECT_EQ(report.tolerance_met, false);
  }
}

TEST(ByteRows, AreProjectedInIntegersAlmostAsInFloats) {
  const test::Sample sample = test::low_rank_classes(2000, 301, 9, 3, 0.1, 7);
  std::vector<std::uint8_t> bytes(sample.x.size());
  std::ranges::transform(sample.x, bytes.begin(), [](float x) {
    return static_cast<std::uint8_t>(std::clamp(128 + 100 * x, 0.0F, 255.0F));
  });
  const Dataset data({bytes.data(), 2000, 301}, ArrayView{sample.y.data(), 2000, 1});
  // At this tolerance both runs find their basis in floats.
  TrainOptions options{.activation = Activation::tanh,
                       .optimizer = Optimizer::sgd,
                       .epochs = 2,
                       .tolerance = 0.005,
                       .rank = 20};
  const TrainReport integers = train(data, options);
  options.precision = StepPrecision::float32;
  const TrainReport floats = train(data, options);
  EXPECT_LT(test::distance(integers.network, floats.network), 2e-5);
  EXPECT_LT(integers.rounding_error, 1e-3);
  EXPECT_EQ(floats.rounding_error, 0);
}

}  // namespace
}  // namespace rankstream::training
