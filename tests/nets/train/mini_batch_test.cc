#include <cmath>
#include <numbers>

#include "nets/stream/remainder_check.h"
#include "nets/train/train.h"
#include "support/rig.h"

namespace rankstream::training {
namespace {

namespace oracle = test::oracle;
using stream::RemainderCheck;
using stream::RemainderEstimate;
using testing::HasSubstr;

class Steps : public test::EachTarget {
 protected:
  static constexpr std::size_t steps = 12;
  static constexpr double l2 = 0.01;
  test::Sample sample_ = test::smooth_targets(77, 21, 2, 12);
  std::vector<Layer> start_ =
      test::random_layers({21, 18, 2}, Activation::gelu, Activation::identity, 13);
};

TEST_P(Steps, StreamWithMomentumAsAPlainLoopDoes) {
  test::Rig rig(sample_, start_,
                {.optimizer = Optimizer::sgd,
                 .epochs = steps,
                 .learning_rate = 0.05,
                 .schedule = Schedule::linear,
                 .momentum = 0.8,
                 .l2 = l2,
                 .tolerance = 1,
                 .rank = 6});
  oracle::Net net = oracle::from(start_);
  oracle::Net velocity = net;
  for (std::size_t step = 0; step < steps; ++step) {
    rig.advance();
    oracle::Net gradient = oracle::gradient(net, sample_);
    oracle::blend(1, gradient, l2, net);
    gradient[0].weight = oracle::inside(gradient[0].weight, rig.state().basis);
    oracle::blend(step == 0 ? 0 : 0.8, velocity, 1, gradient);
    oracle::blend(1, net, -0.05 * (1 - static_cast<double>(step) / steps), velocity);
  }
  EXPECT_LT(oracle::distance(rig.weights(), net), 2e-6);
}

TEST_P(Steps, FollowAdamAsPublished) {
  test::Rig rig(sample_, start_,
                {.epochs = steps, .learning_rate = 0.01, .schedule = Schedule::cosine, .l2 = l2});
  oracle::Net net = oracle::from(start_);
  oracle::Rows moments(rig.state().dense.count(), oracle::Vector(2));
  for (std::size_t step = 0; step < steps; ++step) {
    rig.advance();
    const oracle::Net gradient = oracle::gradient(net, sample_);
    const double rate =
        0.005 * (1 + std::cos(std::numbers::pi * static_cast<double>(step) / steps));
    auto moment = moments.begin();
    const auto update = [&](double& weight, double slope) {
      slope += l2 * weight;
      const double first = (*moment)[0] = 0.9 * (*moment)[0] + 0.1 * slope;
      const double second = (*moment)[1] = 0.999 * (*moment)[1] + 0.001 * slope * slope;
      weight -= rate * first / (1 - std::pow(0.9, step + 1)) /
                (std::sqrt(second / (1 - std::pow(0.999, step + 1))) + 1e-8);
      ++moment;
    };
    for (std::size_t i = 0; i < net.size(); ++i) {
      for (std::size_t j = 0; j < net[i].bias.size(); ++j) {
        update(net[i].bias[j], gradient[i].bias[j]);
        for (std::size_t k = 0; k < net[i].weight[j].size(); ++k) {
          update(net[i].weight[j][k], gradient[i].weight[j][k]);
        }
      }
    }
  }
  EXPECT_LT(oracle::distance(rig.weights(), net), 2e-5);
}

RANKSTREAM_ON_EACH_TARGET(Steps);

// The error by its definition, from every row's own gradient.
double true_error(const oracle::Net& net, const test::Sample& sample, ConstView basis) {
  const oracle::Rows mean = oracle::gradient(net, sample)[0].weight;
  const auto rows = static_cast<double>(sample.rows);
  double variance = 0;
  for (std::size_t i = 0; i < sample.rows; ++i) {
    const oracle::Rows own = oracle::gradient(net, sample.slice(i, 1))[0].weight;
    variance += oracle::squared_norm(oracle::minus(own, mean)) / (rows - 1);
  }
  return std::sqrt(oracle::squared_norm(oracle::minus(mean, oracle::inside(mean, basis))) /
                   (oracle::squared_norm(mean) + variance * (1.0 / 200 - 1 / rows)));
}

TEST(RemainderCheck, BoundsTheTrueErrorAndReachesItWithEveryRow) {
  const test::Sample sample = test::low_rank_classes(6000, 40, 8, 3, 0.25, 14);
  test::Rig rig(
      sample, test::random_layers({40, 16, 3}, Activation::relu, Activation::softmax, 15),
      {.epochs = 3, .batch_size = 100, .learning_rate = 0.01, .tolerance = 0.02, .rank = 10});
  while (rig.state().counters.step < rig.context.steps()) rig.advance();
  const double truth = true_error(rig.weights(), sample, rig.state().basis);

  const ConstView rows{sample.x.data(), 6000, 40, 40};
  FloatMatrix projected(6000, 10);
  FloatMatrix offsets(6000, 16);
  kernels::multiply(rows, rig.state().basis, projected);
  kernels::multiply(rows, rig.state().dense.weights(0), offsets);
  const encode::MatrixSource source(projected);
  const stream::StreamedNetwork network{rig.state().reduced,
                                        rig.state().basis,
                                        rig.state().dense.weights(0),
                                        {&source, &rig.targets, offsets}};
  constexpr std::size_t trials = 100;
  std::size_t covered = 0;
  double mean_square = 0;
  for (std::size_t trial = 0; trial < trials; ++trial) {
    const RemainderEstimate estimate = RemainderCheck(rig.context, network, trial).sample(1600);
    covered += estimate.upper >= truth ? 1 : 0;
    mean_square += estimate.error * estimate.error / trials;
  }
  EXPECT_GE(covered, 95);
  EXPECT_NEAR(std::sqrt(mean_square), truth, 0.1 * truth);

  RemainderCheck check(rig.context, network, 0);
  const RemainderEstimate early = check.sample(800);
  const RemainderEstimate whole = check.sample(6000);
  EXPECT_GT(early.upper, early.lower);
  EXPECT_NEAR(whole.upper, truth, 1e-3 * truth);
  EXPECT_EQ(whole.lower, whole.upper);
}

TEST(MiniBatch, ReadsNoFullRowBetweenChecks) {
  const test::Sample sample = test::low_rank_classes(2000, 60, 5, 3, 0.1, 16);
  test::Rig rig(
      sample, test::random_layers({60, 16, 3}, Activation::relu, Activation::softmax, 1),
      {.epochs = 20, .batch_size = 100, .learning_rate = 0.01, .tolerance = 0.02, .rank = 8});
  const Counters& counters = rig.state().counters;
  while (rig.state().counters.step < rig.context.steps()) {
    const std::size_t reads = rig.source.reads();
    const std::size_t checks = counters.checks + counters.searches;
    rig.advance();
    ASSERT_EQ(rig.source.reads() > reads, counters.checks + counters.searches > checks);
  }
  EXPECT_LT(rig.state().counters.checks, 6);
}

// 140 loud directions that say nothing, and a label that is the sign of a quiet one. With `mixed`,
// a reflection spreads every direction over all the features.
test::Sample quiet_label(double quiet, double others, bool mixed) {
  constexpr std::size_t features = 640;
  test::Dice dice(17);
  test::Sample sample{7000, features};
  std::vector<double> x(features);
  for (std::size_t i = 0; i < sample.rows; ++i) {
    double sum = 0;
    for (std::size_t j = 0; j < features; ++j) {
      const double size = j < 140 ? 12 / static_cast<double>(12 + j) : others;
      sum += x[j] = (j == 500 ? quiet : size) * (2 * dice.uniform() - 1) * 1.7;
    }
    for (const double value : x) {
      sample.x.push_back(static_cast<float>(value - (mixed ? 2 * sum / features : 0)));
    }
    sample.y.push_back(x[500] > 0 ? 1 : 0);
  }
  return sample;
}

TrainReport train_and_test(const test::Sample& sample, TrainOptions options) {
  const test::Sample held_out = sample.slice(6000, 1000);
  options.scale = Scale::none;
  options.hidden = options.hidden.value_or(std::vector<std::size_t>{48});
  options.epochs = 40;
  options.learning_rate = 0.01;
  options.l2 = 1e-5;
  options.test = held_out.view();
  return train(sample.slice(0, 6000).view(), options);
}

double accuracy(const TrainReport& report) {
  return report.test.value_or(Score{}).accuracy.value_or(0);
}

TEST(MiniBatch, LearnsALabelThatPrincipalDirectionsMiss) {
  const test::Sample sample = quiet_label(0.05, 0.001, true);
  EXPECT_LT(accuracy(train_and_test(sample, {.rank = 128})), 0.6);
  const TrainReport report = train_and_test(sample, {});
  EXPECT_GT(report.streamed_steps, 0);
  EXPECT_GT(accuracy(report), 0.9);
  EXPECT_GT(accuracy(report), accuracy(train_and_test(sample, {.dense = true})) - 0.01);
}

TEST(MiniBatch, GrowsTowardAFeatureTooQuietForTheTolerance) {
  const test::Sample sample = quiet_label(0.03, 0.001, false);
  double mean = 0;
  for (const std::uint64_t seed : {0, 1, 2}) {
    const TrainReport report = train_and_test(sample, {.tolerance = 0.25, .seed = seed});
    EXPECT_LT(report.worst_error, 0.25);
    EXPECT_GT(report.streamed_steps, 0);
    mean += accuracy(report) / 3;
  }
  EXPECT_GT(mean, 0.9);
}

// A policy that bears no drift grows once and then gives up. Under the usual one, rounding decides
// whether a wider basis is enough for these rows.
TEST(MiniBatch, GoesDenseWithoutLosingWhatItLearned) {
  test::Sample sample = quiet_label(0.1, 0.02, true);
  // Wrong labels keep the loss away from 0, near which its ratios are noise.
  for (std::size_t i = 0; i < sample.rows; i += 10) sample.y[i] = 1 - sample.y[i];
  const test::Sample scored = sample.slice(0, 1000);
  const auto start =
      test::random_layers({640, 64, 48, 2}, Activation::relu, Activation::softmax, 1);
  for (const Optimizer optimizer : {Optimizer::adam, Optimizer::sgd}) {
    test::Rig rig(sample, start,
                  {.optimizer = optimizer,
                   .epochs = 40,
                   .batch_size = 64,
                   .learning_rate = optimizer == Optimizer::adam ? 0.003 : 0.02,
                   .momentum = 0.9,
                   .tolerance = 0.02});
    const auto impatient = std::make_shared<stream::GrowthPolicy>();
    impatient->drift_limit = 1e-9;
    Strategy strategy(rig.context.settings);
    strategy.ranks = impatient;
    rig.context.given_start = false;
    rig.trainer.emplace(rig.context, strategy, State{model::from_layers(start)});

    rig.advance();
    const Counters& counters = rig.state().counters;
    double before = 0;
    while (rig.trainer->rank() && !rig.trainer->is_finished()) {
      const std::size_t due = std::min(counters.next_check, counters.next_search - 1);
      if (counters.step + 1 >= due) before = oracle::loss(rig.weights(), scored);
      rig.advance();
    }
    EXPECT_LT(before, 0.7 * std::numbers::ln2);
    for (const std::size_t steps : {0, 1, 3, 10, 30, 100}) {
      rig.advance(steps);
      EXPECT_LT(oracle::loss(rig.weights(), scored), 1.1 * before);
    }
    const TrainReport report = rig.trainer->finish(Network(start));
    EXPECT_GT(report.streamed_steps, 0);
    EXPECT_EQ(report.rank, std::nullopt);
    EXPECT_THAT(report.note, HasSubstr("Went dense after step"));
    EXPECT_GT(report.worst_error, 0.02);
  }
}

}  // namespace
}  // namespace rankstream::training
