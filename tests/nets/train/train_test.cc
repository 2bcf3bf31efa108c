#include "nets/train/train.h"

#include <barrier>
#include <cmath>
#include <limits>
#include <thread>

#include "support/oracle.h"

namespace rankstream {
namespace {

namespace oracle = test::oracle;
using testing::HasSubstr;

TEST(Train, AtFullRankEqualsDenseTraining) {
  const test::Sample sample = test::low_rank_classes(300, 23, 6, 3, 0.5, 20);
  const Network start(
      test::random_layers({23, 9, 5, 3}, Activation::tanh, Activation::softmax, 21));
  for (TrainOptions options : std::vector<TrainOptions>{
           {.optimizer = Optimizer::gd, .epochs = 120},
           {.optimizer = Optimizer::gd, .epochs = 120, .remainder = Remainder::drop},
           {.optimizer = Optimizer::sgd, .epochs = 12},
           {.init = start, .optimizer = Optimizer::sgd, .epochs = 12}}) {
    options.activation = Activation::tanh;
    options.rank = 23;
    const TrainReport streamed = train(sample.view(), options);
    options.dense = true;
    const TrainReport dense = train(sample.view(), options);
    EXPECT_EQ(streamed.streamed_steps, streamed.steps);
    EXPECT_EQ(dense.streamed_steps, 0);
    EXPECT_LT(test::distance(streamed.network, dense.network), 1e-5);
    EXPECT_LT(streamed.worst_error, 1e-5);
  }
}

TEST(Train, ReportsTheLossAndObjectiveOfTheNetworkItReturns) {
  const test::Sample sample = test::smooth_targets(200, 30, 3, 22);
  for (const Optimizer optimizer : {Optimizer::adam, Optimizer::sgd, Optimizer::gd}) {
    const TrainReport report =
        train(sample.view(),
              {.scale = Scale::none, .optimizer = optimizer, .epochs = 30, .l2 = 0.01, .rank = 7});
    const oracle::Net net = oracle::from(report.network.layers());
    double squares = 0;
    for (const oracle::Dense& layer : net) {
      squares += oracle::squared_norm(layer.weight) + oracle::squared_norm({layer.bias});
    }
    const double loss = oracle::loss(net, sample);
    EXPECT_NEAR(report.loss, loss, 1e-5 * loss);
    EXPECT_NEAR(report.objective, loss + 0.005 * squares, 1e-5 * loss);
  }
}

TEST(Train, LearnsWithEveryActivationOptimizerAndDepth) {
  const test::Sample sample = test::smooth_targets(600, 4, 2, 23);
  const test::Sample held_out = sample.slice(400, 200);
  for (const Activation activation :
       {Activation::relu, Activation::tanh, Activation::sigmoid, Activation::gelu}) {
    for (const Optimizer optimizer : {Optimizer::adam, Optimizer::sgd, Optimizer::gd}) {
      const TrainReport report =
          train(sample.slice(0, 400).view(),
                {.hidden = optimizer == Optimizer::adam ? std::vector<std::size_t>{20, 12}
                                                        : std::vector<std::size_t>{20},
                 .activation = activation,
                 .optimizer = optimizer,
                 .l2 = 1e-4,
                 .test = held_out.view()});
      EXPECT_GT(report.test.value_or(Score{}).r2, 0.85)
          << static_cast<int>(activation) << ", " << static_cast<int>(optimizer);
    }
  }
}

TEST(Train, RepeatsItsBytesAndLeavesItsInputAlone) {
  const test::Sample sample = test::low_rank_classes(1200, 150, 8, 4, 0.2, 24);
  const test::Sample original = sample.slice(0, sample.rows);
  for (const Optimizer optimizer : {Optimizer::adam, Optimizer::gd}) {
    TrainOptions options{.optimizer = optimizer, .epochs = 20, .rank = 40, .seed = 3, .threads = 3};
    if (optimizer == Optimizer::adam) options.batch_size = 200;
    const std::string first = test::bytes_of(train(sample.view(), options).network);
    EXPECT_EQ(test::bytes_of(train(sample.view(), options).network), first);
    options.seed = 4;
    EXPECT_NE(test::bytes_of(train(sample.view(), options).network), first);
  }
  EXPECT_EQ(sample.x, original.x);
}

TEST(Train, CopesWithDegenerateRows) {
  for (const float value : {0.0F, 1e-30F, 3.0F}) {
    for (const Optimizer optimizer : {Optimizer::adam, Optimizer::gd}) {
      const test::Sample sample{3, 5, 1, std::vector<float>(15, value), {0, 1, 1}};
      const TrainReport report = train(sample.view(), {.optimizer = optimizer, .l2 = 0, .rank = 2});
      EXPECT_NEAR(report.loss, std::log(3.0) - 2 * std::log(2.0) / 3,
                  1e-3);  // The labels' entropy.
      EXPECT_EQ(report.tolerance_met, true);
    }
  }
}

TEST(Train, TrainsNarrowTablesDenseAndSaysSo) {
  const test::Sample sample = test::smooth_targets(300, 10, 1, 25);
  for (const Optimizer optimizer : {Optimizer::adam, Optimizer::gd}) {
    const TrainReport report = train(sample.view(), {.optimizer = optimizer, .epochs = 100});
    EXPECT_THAT(report.note, HasSubstr("Trained dense"));
    EXPECT_EQ(report.checks, 0);
    EXPECT_EQ(report.tolerance_met, true);
  }
}

TEST(Train, BlamesTheRateForDivergence) {
  test::Sample sample = test::smooth_targets(100, 6, 1, 26);
  for (float& x : sample.x) x += 1e6F;
  for (const Optimizer optimizer : {Optimizer::sgd, Optimizer::gd}) {
    for (const auto rank : {std::optional<std::size_t>(), std::optional<std::size_t>(3)}) {
      const auto run = [&] {
        return train(
            sample.view(),
            {.scale = Scale::none, .optimizer = optimizer, .learning_rate = 1, .rank = rank});
      };
      EXPECT_THAT(run, testing::ThrowsMessage<DivergedError>(testing::AllOf(
                           HasSubstr("diverged at step"), HasSubstr("Lower the rate"))));
    }
  }
}

TEST(Train, RefusesBadOptionsByName) {
  const test::Sample sample = test::smooth_targets(20, 3, 1, 27);
  const double nan = std::numeric_limits<double>::quiet_NaN();
  const Network other(test::random_layers({4, 5, 1}, Activation::relu, Activation::identity, 1));
  const std::vector<std::pair<TrainOptions, std::string>> cases{
      {{.hidden = {{4, 0}}}, "`hidden`"},
      {{.activation = Activation::exp}, "`activation`"},
      {{.init = other}, "takes 4 inputs"},
      {{.epochs = 0}, "`epochs`"},
      {{.learning_rate = nan}, "`learning_rate`"},
      {{.optimizer = Optimizer::gd, .schedule = Schedule::cosine}, "constant rate"},
      {{.momentum = 1}, "`momentum`"},
      {{.l2 = -1}, "`l2`"},
      {{.tolerance = 0}, "`tolerance`"},
      {{.rank = 0}, "`rank`"},
      {{.validation = 1}, "`validation`"}};
  for (const auto& bad : cases) {
    EXPECT_THAT(test::refusal([&] { static_cast<void>(train(sample.view(), bad.first)); }),
                HasSubstr(bad.second));
  }
}

// Two threads that stand in for two processes.
class Pair final : public Communicator {
 public:
  struct Link {
    std::barrier<> meeting{2};
    std::array<const void*, 2> offered{};
  };

  Pair(Link& link, std::size_t self) : link_(link), self_(self) {}

  [[nodiscard]] std::size_t count() const override { return 2; }
  [[nodiscard]] std::size_t number() const override { return self_; }
  void broadcast(std::span<std::byte> bytes) override {
    combine(bytes, [&](std::byte own, std::byte other) { return is_root() ? own : other; });
  }
  void sum(std::span<float> values) override { combine(values, std::plus()); }
  void sum(std::span<double> values) override { combine(values, std::plus()); }
  void maximum(std::span<double> values) override { combine(values, std::ranges::max); }

 private:
  template <class T, class Operation>
  void combine(std::span<T> values, const Operation& operation) {
    const std::vector<T> own(values.begin(), values.end());
    link_.offered.at(self_) = own.data();
    link_.meeting.arrive_and_wait();
    const auto* other = static_cast<const T*>(link_.offered.at(1 - self_));
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = operation(own[i], other[i]);
    link_.meeting.arrive_and_wait();
  }

  Link& link_;
  std::size_t self_;
};

TEST(Train, AgreesAcrossWorkersThatShareTheRows) {
  const test::Sample sample = test::low_rank_classes(900, 50, 6, 3, 0.2, 28);
  for (const Optimizer optimizer : {Optimizer::gd, Optimizer::adam}) {
    const TrainOptions options{.optimizer = optimizer, .epochs = 60, .rank = 8, .threads = 1};
    Pair::Link link;
    std::string second;
    std::thread other([&] {
      Pair processes(link, 1);
      second = test::bytes_of(training::train(sample.view(), options, processes).network);
    });
    Pair processes(link, 0);
    const TrainReport shared = training::train(sample.view(), options, processes);
    other.join();
    EXPECT_EQ(test::bytes_of(shared.network), second);
    EXPECT_EQ(shared.rows, 900);
    const double alone = train(sample.view(), options).objective;
    EXPECT_NEAR(shared.objective, alone, (optimizer == Optimizer::gd ? 1e-4 : 0.01) * alone);
  }
}

}  // namespace
}  // namespace rankstream
