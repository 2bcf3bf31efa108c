#include "support/support.h"

namespace rankstream {
namespace {

TEST(EarlyStopping, ReturnsTheWeightsOfTheBestEpoch) {
  const test::Sample sample = test::low_rank_classes(200, 40, 2, 3, 1, 40);
  TrainOptions options{
      .epochs = 300, .schedule = Schedule::constant, .l2 = 0, .validation = 0.3, .patience = 10};
  const TrainReport stopped = train(sample.view(), options);
  const std::size_t best = stopped.best_epoch.value_or(0);
  EXPECT_EQ(stopped.stop, Stop::stalled);
  EXPECT_EQ(stopped.rows, 140);
  EXPECT_EQ(stopped.steps, (best + 10) * 5);

  options.patience.reset();
  const TrainReport overfitted = train(sample.view(), options);
  EXPECT_LT(overfitted.loss, stopped.loss / 10);
  options.epochs = best;
  EXPECT_EQ(test::distance(train(sample.view(), options).network, stopped.network), 0);
}

TEST(RowWeights, ActAsRepeatedOrAbsentRows) {
  for (const test::Sample& sample :
       {test::low_rank_classes(30, 6, 2, 3, 1, 41), test::smooth_targets(30, 6, 2, 41)}) {
    std::vector<double> weights;
    test::Sample repeated{0, sample.features, sample.outputs};
    for (std::size_t i = 0; i < sample.rows; ++i) {
      weights.push_back(static_cast<double>(i % 3));
      const test::Sample row = sample.slice(i, 1);
      for (std::size_t copy = 0; copy < i % 3; ++copy, ++repeated.rows) {
        repeated.x.insert(repeated.x.end(), row.x.begin(), row.x.end());
        repeated.y.insert(repeated.y.end(), row.y.begin(), row.y.end());
      }
    }
    const TrainOptions options{
        .activation = Activation::tanh, .optimizer = Optimizer::gd, .epochs = 100, .dense = true};
    const Network weighted = train(sample.view(weights), options).network;
    EXPECT_LT(test::distance(weighted, train(repeated.view(), options).network), 1e-5);
    EXPECT_GT(test::distance(weighted, train(sample.view(), options).network), 1e-3);
  }
}

}  // namespace
}  // namespace rankstream
