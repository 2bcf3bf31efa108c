#include <cmath>

#include "support/oracle.h"

namespace rankstream {
namespace {

namespace oracle = test::oracle;

// Rows of eight entries in 600 columns, of which the early ones are the commonest. Each class has
// words of its own.
test::Sample documents(std::size_t rows, std::uint64_t seed) {
  constexpr std::size_t words = 600;
  test::Dice dice(seed);
  test::Sample sample{rows, words, 1, std::vector<float>(rows * words)};
  for (std::size_t i = 0; i < rows; ++i) {
    const std::size_t label = dice.below(3);
    sample.y.push_back(static_cast<float>(label));
    for (int entry = 0; entry < 8; ++entry) {
      const auto word = static_cast<std::size_t>(std::pow(dice.uniform(), 3) * words / 3) * 3;
      sample.x[i * words + word + (entry < 4 ? label : dice.below(3))] =
          static_cast<float>(0.2 + dice.uniform() / 2);
    }
  }
  return sample;
}

class SparseSteps : public test::EachTarget {
 protected:
  test::Sample sample_ = documents(200, 1);
  std::vector<Layer> start_ =
      test::random_layers({600, 19, 3}, Activation::tanh, Activation::softmax, 2);
  TrainOptions options_{.scale = Scale::none,
                        .init = Network(start_),
                        .optimizer = Optimizer::sgd,
                        .epochs = 9,
                        .batch_size = 200,
                        .learning_rate = 0.5,
                        .schedule = Schedule::constant,
                        .momentum = 0,
                        .l2 = 0.02,
                        .threads = 2};
};

TEST_P(SparseSteps, AreAPlainLoopsStepsWithTheirDecay) {
  const TrainReport report = train(sample_.view(), options_);
  EXPECT_EQ(report.sparse_steps, 9);
  oracle::Net net = oracle::from(start_);
  for (int step = 0; step < 9; ++step)
    oracle::blend(1 - 0.5 * 0.02, net, -0.5, oracle::gradient(net, sample_));
  EXPECT_LT(oracle::distance(oracle::from(report.network.layers()), net), 2e-6);
  EXPECT_NEAR(report.loss, oracle::loss(net, sample_), 1e-6);
}

TEST_P(SparseSteps, CatchUpOnTheDecayOfRowsThatBatchesSkipped) {
  options_.batch_size = 5;
  options_.learning_rate = 0.1;
  options_.schedule = Schedule::linear;
  const TrainReport sparse = train(sample_.view(), options_);
  options_.dense = true;
  const TrainReport dense = train(sample_.view(), options_);
  EXPECT_EQ(sparse.sparse_steps, 360);
  EXPECT_EQ(dense.sparse_steps, 0);
  EXPECT_GT(test::distance(dense.network, Network(start_)), 0.1);
  EXPECT_LT(test::distance(sparse.network, dense.network), 2e-5);
}

RANKSTREAM_ON_EACH_TARGET(SparseSteps);

TEST(SparseAdam, ReachesTheOptimumOfAConvexObjective) {
  const test::Sample sample = documents(600, 3);
  constexpr double l2 = 0.002;
  const TrainReport report =
      train(sample.view(),
            {.scale = Scale::none, .hidden = std::vector<std::size_t>(), .epochs = 200, .l2 = l2});
  EXPECT_EQ(report.sparse_steps, report.steps);

  oracle::Net best =
      oracle::from(test::random_layers({600, 3}, Activation::relu, Activation::softmax, 4));
  for (int step = 0; step < 700; ++step)
    oracle::blend(1 - 3 * l2, best, -3, oracle::gradient(best, sample));
  const double least =
      oracle::loss(best, sample) +
      l2 / 2 * (oracle::squared_norm(best[0].weight) + oracle::squared_norm({best[0].bias}));
  EXPECT_NEAR(report.objective, least, 0.01 * least);
}

TEST(SparseAdam, LearnsInFewEpochsAndLeavesTheZeros) {
  const test::Sample sample = documents(4000, 5);
  const test::Sample held_out = documents(1000, 6);
  const TrainReport sparse = train(sample.view(), {.test = held_out.view()});
  const TrainReport dense = train(sample.view(), {.dense = true, .test = held_out.view()});
  EXPECT_EQ(sparse.settings.scale, Scale::sparse);
  EXPECT_EQ(sparse.settings.epochs, 10);
  EXPECT_EQ(sparse.sparse_steps, sparse.steps);
  const auto accuracy = [](const TrainReport& report) {
    return report.test.value_or(Score{}).accuracy.value_or(0);
  };
  EXPECT_GT(accuracy(sparse), std::max(0.9, accuracy(dense) - 0.01));
}

TEST(SparseAdam, ResumesToTheSameBytesOnOtherThreads) {
  const test::Sample sample = documents(900, 7);
  const test::Folder folder;
  TrainOptions options{.epochs = 4, .batch_size = 300, .patience = 3, .threads = 2};
  const TrainReport whole = train(sample.view(), options);
  options.checkpoint = {folder / "checkpoint", false, false};
  options.on_progress = [](const TrainProgress& now) { return now.step != 5; };
  ASSERT_EQ(train(sample.view(), options).stop, Stop::cancelled);
  options.checkpoint->resume = true;
  options.threads = 1;
  const TrainReport resumed = train(sample.view(), options);
  EXPECT_EQ(resumed.sparse_steps, 12);
  EXPECT_EQ(test::bytes_of(resumed.network), test::bytes_of(whole.network));
}

}  // namespace
}  // namespace rankstream
