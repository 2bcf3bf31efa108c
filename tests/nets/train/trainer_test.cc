#include <thread>

#include "nets/stream/basis.h"
#include "nets/train/trainer.h"
#include "support/rig.h"

namespace rankstream::training {
namespace {

class SharedData : public testing::Test {
 protected:
  // On a thread of its own, as one of many would be.
  model::Parameters trained(
      const stream::PreparedData& data,
      const std::function<void(TrainContext&, Strategy&)>& change = {}) const {
    ThreadPool pool(1);
    Communicator alone;
    TrainContext context(pool, alone, data, rig_.context.settings, start_);
    Strategy strategy(context.settings);
    if (change) change(context, strategy);
    Trainer trainer(context, strategy, {start_});
    trainer.advance(context.steps(), shuffled_batches(context));
    return trainer.weights();
  }

  test::Sample sample_ = test::low_rank_classes(900, 60, 5, 3, 0.05, 40);
  std::vector<Layer> layers_ =
      test::random_layers({60, 16, 3}, Activation::relu, Activation::softmax, 41);
  model::Parameters start_ = model::from_layers(layers_);
  test::Rig rig_{
      sample_,
      layers_,
      {.epochs = 5, .batch_size = 50, .learning_rate = 0.01, .tolerance = 0.5, .rank = 8}};
};

TEST_F(SharedData, ServesTrainersOnSubsetsFromManyThreadsWithoutProjectingAgain) {
  const stream::PreparedData shared = stream::with_projection(rig_.context, 16);
  constexpr std::size_t folds = 3;
  std::array<std::vector<std::uint32_t>, folds> rows;
  for (std::uint32_t i = 0; i < sample_.rows; ++i) rows.at(i % folds).push_back(i);
  std::array<model::Parameters, folds> together;
  const std::size_t reads = rig_.source.reads();
  {
    std::vector<std::jthread> threads;
    threads.reserve(folds);
    for (std::size_t k = 0; k < folds; ++k)
      threads.emplace_back([&, k] { together.at(k) = trained(shared.subset(rows.at(k))); });
  }
  const std::size_t shared_reads = rig_.source.reads() - reads;
  const stream::PreparedData& plain = rig_.context.data;
  for (const auto& fold : rows) static_cast<void>(trained(plain.subset(fold)));
  // Alone, each also goes through its rows twice for a basis and once to project them.
  EXPECT_EQ(rig_.source.reads() - reads - shared_reads, shared_reads + 3 * sample_.rows);

  for (std::size_t k = 0; k < folds; ++k) {
    // The same rows copied out, with the same basis.
    FloatMatrix full(rows.at(k).size(), 60);
    objective::Targets targets;
    for (std::size_t i = 0; i < full.rows(); ++i) {
      std::copy_n(&sample_.x[rows.at(k)[i] * sample_.features], 60, full.view().row(i));
      targets.labels.push_back(rig_.targets.labels[rows.at(k)[i]]);
    }
    stream::Projection projection{shared.projection->basis, FloatMatrix(full.rows(), 16)};
    kernels::multiply(full, projection.basis, projection.rows);
    const encode::MatrixSource source(full);
    const stream::PreparedData copied{
        .rows = &source,
        .targets = &targets,
        .projection = std::make_shared<stream::Projection>(projection)};
    EXPECT_EQ(trained(copied).checksum(), together.at(k).checksum());
  }
  EXPECT_NE(together[0].checksum(), together[1].checksum());
}

TEST_F(SharedData, TakesASubsetOfASubset) {
  const std::vector<std::uint32_t> outer{800, 3, 77, 500, 41};
  const stream::PreparedData nested =
      rig_.context.data.subset(outer).subset(std::array{4U, 0U, 2U});
  EXPECT_EQ(trained(nested).checksum(),
            trained(rig_.context.data.subset(std::array{41U, 800U, 77U})).checksum());
}

class Flat final : public objective::Objective {
 public:
  [[nodiscard]] kernels::LossForm form() const override { return {Activation::softmax}; }
  [[nodiscard]] double variance(double /*mean*/) const override { return 0; }

 private:
  [[nodiscard]] double take_loss(View scores,
                                 const objective::TargetBlock& /*block*/) const override {
    fill(scores, 0);
    return 1;
  }
};

TEST_F(SharedData, TrainsWithAnotherRuleLossOrPolicy) {
  const Flat flat;
  struct Still final : optim::UpdateRule {
    [[nodiscard]] std::size_t moments() const override { return 0; }
    [[nodiscard]] kernels::Update complete(kernels::Update update, std::size_t /*step*/,
                                           double /*rate*/) const override {
      return update;
    }
  };
  const auto dense = [](TrainContext& context) { context.settings.tolerance.reset(); };
  const stream::PreparedData& data = rig_.context.data;
  EXPECT_EQ(trained(data,
                    [&](auto& context, auto& strategy) {
                      dense(context);
                      strategy.rule = std::make_shared<Still>();
                    })
                .checksum(),
            start_.checksum());
  EXPECT_EQ(trained(data,
                    [&](auto& context, auto&) {
                      dense(context);
                      context.objective = &flat;
                    })
                .checksum(),
            start_.checksum());

  const auto narrow = std::make_shared<stream::GrowthPolicy>();
  narrow->usual_rank = 16;
  narrow->largest_narrow_share = narrow->largest_waste = 100;
  const model::Parameters weights = trained(data, [&](auto& context, auto& strategy) {
    context.settings.rank.reset();
    strategy.ranks = narrow;
    EXPECT_EQ(opening_rank(context, strategy, {}), 20);
  });
  EXPECT_NE(weights.checksum(),
            trained(data, [&](auto& context, auto&) { dense(context); }).checksum());
}

TEST_F(SharedData, GoesOnFromAnotherTrainersState) {
  rig_.advance(33);
  Trainer second(rig_.context, Strategy(rig_.context.settings), rig_.state());
  second.advance(1000, shuffled_batches(rig_.context));
  rig_.advance(1000);
  EXPECT_EQ(second.steps(), 90);
  EXPECT_EQ(second.weights().checksum(), rig_.trainer->weights().checksum());
}

}  // namespace
}  // namespace rankstream::training
