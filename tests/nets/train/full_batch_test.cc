#include <cmath>

#include "support/rig.h"

namespace rankstream::training {
namespace {

namespace oracle = test::oracle;
using testing::HasSubstr;

constexpr double gd_rate = 0.05;
constexpr double l2 = 0.02;

class Window : public test::EachTarget {
 protected:
  test::Rig run(Remainder remainder, std::size_t steps) {
    return {sample_,
            start_,
            {.optimizer = Optimizer::gd,
             .epochs = steps,
             .learning_rate = gd_rate,
             .l2 = l2,
             .tolerance = 10,
             .rank = 5,
             .remainder = remainder}};
  }

  // Descent with the first layer's gradient cut down to the basis.
  void restricted_steps(oracle::Net& net, ConstView basis, std::size_t steps) const {
    for (std::size_t step = 0; step < steps; ++step) {
      oracle::Net gradient = oracle::gradient(net, sample_);
      gradient[0].weight = oracle::inside(gradient[0].weight, basis);
      oracle::blend(1 - gd_rate * l2, net, -gd_rate, gradient);
    }
  }

  [[nodiscard]] oracle::Net remainder(const oracle::Net& net, ConstView basis) const {
    oracle::Net outside = oracle::gradient(net, sample_);
    const oracle::Rows first =
        oracle::minus(outside[0].weight, oracle::inside(outside[0].weight, basis));
    oracle::blend(0, outside, 0, net);
    outside[0].weight = first;
    return outside;
  }

  test::Sample sample_ = test::low_rank_classes(131, 29, 4, 3, 0.3, 8);
  std::vector<Layer> start_ =
      test::random_layers({29, 19, 7, 3}, Activation::tanh, Activation::softmax, 9);
};

TEST_P(Window, CarriesTheRemainderAsAPlainLoopDoes) {
  constexpr std::size_t steps = 6;
  test::Rig rig = run(Remainder::carry, steps);
  for (std::size_t step = 0; step < steps; ++step) rig.advance();
  ASSERT_EQ(rig.state().counters.checks, 1);

  oracle::Net net = oracle::from(start_);
  const oracle::Net before = remainder(net, rig.state().basis);
  double decayed_steps = 0;
  for (std::size_t step = 0; step < steps; ++step)
    decayed_steps += std::pow(1 - gd_rate * l2, step);
  const double kick = -gd_rate * decayed_steps / (1 + std::pow(1 - gd_rate * l2, steps));
  oracle::blend(1, net, kick, before);
  restricted_steps(net, rig.state().basis, steps);
  oracle::blend(1, net, kick, before);
  EXPECT_LT(oracle::distance(rig.weights(), net), 2e-6);

  oracle::Net whole = oracle::gradient(net, sample_);
  oracle::blend(1, whole, l2, net);
  const oracle::Rows change =
      oracle::minus(remainder(net, rig.state().basis)[0].weight, before[0].weight);
  const double error =
      std::sqrt(oracle::squared_norm(change) / oracle::squared_norm(whole[0].weight));
  EXPECT_NEAR(rig.state().counters.error, error, 1e-3 * error);
}

TEST_P(Window, DropsTheRemainderAsAPlainLoopDoes) {
  test::Rig rig = run(Remainder::drop, 50);
  for (std::size_t step = 0; step < 50; ++step) rig.advance();
  ASSERT_EQ(rig.state().counters.checks, 1);

  oracle::Net net = oracle::from(start_);
  restricted_steps(net, rig.state().basis, 50);
  EXPECT_LT(oracle::distance(rig.weights(), net), 1e-5);
  const double error = std::sqrt(oracle::squared_norm(remainder(net, rig.state().basis)[0].weight) /
                                 oracle::squared_norm(oracle::gradient(net, sample_)[0].weight));
  EXPECT_NEAR(rig.state().counters.error, error, 1e-3 * error);
}

RANKSTREAM_ON_EACH_TARGET(Window);

class FullBatch : public testing::Test {
 protected:
  [[nodiscard]] TrainReport run(TrainOptions options) const {
    options.scale = Scale::none;
    options.hidden = {48};
    options.optimizer = Optimizer::gd;
    options.epochs = options.epochs.value_or(500);
    options.l2 = 0.001;
    return train(sample_.view(), options);
  }

  test::Sample sample_ = test::low_rank_classes(500, 240, 12, 4, 0.15, 10);
};

TEST_F(FullBatch, FollowsExactDescentMoreCloselyAsTheToleranceFalls) {
  const TrainReport exact = run({.dense = true});
  double last_gap = 1e9;
  for (const double tolerance : {0.5, 0.15, 0.06}) {
    const TrainReport report = run({.tolerance = tolerance});
    EXPECT_GT(report.streamed_steps, 300);
    EXPECT_LE(report.worst_error, tolerance);
    EXPECT_NEAR(report.objective, exact.objective, 0.1 * tolerance * exact.objective);
    EXPECT_LT(test::distance(report.network, exact.network), last_gap);
    last_gap = test::distance(report.network, exact.network);
  }
}

TEST_F(FullBatch, DoesBetterCarryingTheRemainderThanDroppingIt) {
  const double exact = run({.dense = true}).objective;
  const TrainReport carried = run({.rank = 3});
  const TrainReport dropped = run({.tolerance = 0.01, .rank = 3, .remainder = Remainder::drop});
  EXPECT_LT(std::abs(carried.objective - exact), std::abs(dropped.objective - exact));
  EXPECT_EQ(dropped.checks, 10);
  EXPECT_EQ(dropped.tolerance_met, false);
}

TEST_F(FullBatch, TakesTheRankOfADroppedRemainderFromTheTolerance) {
  const TrainReport loose = run({.tolerance = 0.7, .remainder = Remainder::drop});
  const TrainReport tight = run({.tolerance = 0.3, .remainder = Remainder::drop});
  ASSERT_TRUE(loose.rank && tight.rank);
  EXPECT_LT(loose.rank, tight.rank);
  EXPECT_LE(tight.worst_error, 0.3);
}

TEST_F(FullBatch, TakesExactStepsWhenNoWindowPassesAndSaysSo) {
  const TrainReport report = run({.learning_rate = 0.5, .tolerance = 1e-5});
  EXPECT_EQ(report.rank, std::nullopt);
  EXPECT_THAT(report.note, HasSubstr("dense steps"));
  EXPECT_LT(report.checks, 15);
  EXPECT_EQ(test::distance(report.network, run({.learning_rate = 0.5, .dense = true}).network), 0);
}

TEST_F(FullBatch, LoosensOnlyTheDefaultToleranceWhereReLUsMakeTheRemainderJitter) {
  sample_ = test::smooth_targets(500, 100, 1, 12);
  TrainOptions options{.epochs = 2000, .learning_rate = 0.01, .rank = 10};
  const TrainReport loosened = run(options);
  EXPECT_EQ(loosened.tolerance, 0.4);
  EXPECT_GT(loosened.streamed_steps, 1900);
  EXPECT_LE(loosened.worst_error, 0.4);
  options.tolerance = 0.1;
  const TrainReport given = run(options);
  EXPECT_EQ(given.tolerance, 0.1);
  EXPECT_LT(given.streamed_steps, 1500);
  EXPECT_LT(loosened.objective,
            1.003 * run({.epochs = 2000, .learning_rate = 0.01, .dense = true}).objective);
}

TEST_F(FullBatch, RaisesTheRankWhenWindowsStayShort) {
  sample_ = test::low_rank_classes(500, 400, 28, 4, 0.01, 11);
  const TrainReport report = run({.epochs = 1200, .tolerance = 0.01});
  EXPECT_GE(report.rank, 32);
  EXPECT_LT(report.checks, 40);
}

TEST_F(FullBatch, ReadsNoFullRowInsideAWindow) {
  test::Rig rig(sample_,
                test::random_layers({240, 20, 4}, Activation::relu, Activation::softmax, 1),
                {.optimizer = Optimizer::gd,
                 .epochs = 300,
                 .learning_rate = gd_rate,
                 .tolerance = 0.1,
                 .rank = 12});
  std::size_t inner_steps = 0;
  while (rig.state().counters.step < 300) {
    const std::size_t reads = rig.source.reads();
    const std::size_t done = rig.state().windows.done;
    rig.advance();
    if (done == 0 || rig.state().windows.done == 0) continue;
    ASSERT_EQ(rig.source.reads(), reads);
    ++inner_steps;
  }
  EXPECT_GT(inner_steps, 250);
}

}  // namespace
}  // namespace rankstream::training
