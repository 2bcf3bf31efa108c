#include <fmt/format.h>

#include <cmath>

#include "fit/derived.h"
#include "fit/fit.h"
#include "fit/net_families.h"
#include "fit/statistics.h"
#include "fit/tree_family.h"
#include "model/trees.h"
#include "support/support.h"

namespace rankstream::fitting {
namespace {

// Two numbers, a category of 60 levels, and a label that `flipped` rows have the other way round.
Dataset shops(const test::Folder& folder, std::size_t rows, bool informative,
              const RowList& flipped = {}) {
  test::Dice dice(5);
  std::string text = "a,b,shop,label\n";
  for (std::uint32_t i = 0; i < rows; ++i) {
    const double a = dice.normal();
    const double b = dice.normal();
    const std::size_t shop = dice.below(60);
    const bool label =
        (informative ? a + static_cast<double>(shop % 2) * 2 - 1 : dice.normal()) > 0;
    text += fmt::format("{},{},s{},{}\n", a, b, shop,
                        label != std::ranges::binary_search(flipped, i) ? "up" : "down");
  }
  return read_dataset(folder.write("shops.csv", text));
}

// All that `fit` makes before its candidates train.
struct Setting {
  Setting(Dataset rows, const FitOptions& options)
      : dataset(std::move(rows)), data(dataset.contents(), options, ensemble, pool, warnings) {
    add_statistics(data, ensemble.encoder, pool);
  }

  [[nodiscard]] std::uint32_t trained(std::size_t fold) const {
    Candidates candidates;
    network_family().propose(data, {.effort = Effort::quick}, candidates);
    const PredictorPointer member =
        candidates[0]->learner(fold, 1)->advance(3, [] { return true; });
    return dynamic_cast<const model::Net&>(*member).parameters().checksum();
  }

  // The values of all leaves, of trees on statistics and derived columns.
  [[nodiscard]] std::vector<float> planted(std::size_t fold) {
    if (!data.binned) {
      const auto binned =
          std::make_shared<Binned>(data, ensemble.encoder, encode::SparseBins(), pool);
      Communicator alone;
      add_derived(data, Effort::normal, 0, *binned, pool, alone);
      data.binned = binned;
    }
    Candidates candidates;
    tree_family().propose(data, {.effort = Effort::quick}, candidates);
    const PredictorPointer member =
        candidates[0]->learner(fold, 1)->advance(3, [] { return true; });
    std::vector<float> values;
    for (const auto& tree : dynamic_cast<const model::Trees&>(*member).sum().trees)
      values.insert(values.end(), tree->values().begin(), tree->values().end());
    return values;
  }

  Dataset dataset;
  model::Model ensemble;
  ThreadPool pool{1};
  Warnings warnings;
  FitData data;
};

TEST(Fit, KeepsTheTargetsOfAHeldOutFoldFromItsMembers) {
  const test::Folder folder;
  FitOptions options;  // With groups, the folds do not depend on the labels.
  for (int i = 0; i < 300; ++i) options.group_values.push_back(i);
  Setting before(shops(folder, 300, true), options);
  Setting after(shops(folder, 300, true, before.data.folds.all[0].held_out), options);
  ASSERT_FALSE(before.data.fold_targets[0].statistics.empty());
  EXPECT_EQ(before.data.fold_targets[0].statistics, after.data.fold_targets[0].statistics);
  EXPECT_EQ(before.trained(0), after.trained(0));
  EXPECT_NE(before.trained(1), after.trained(1));
  EXPECT_EQ(before.planted(0), after.planted(0));
  EXPECT_NE(before.planted(1), after.planted(1));
}

TEST(Fit, KeepsARowsOwnTargetOutOfItsStatistics) {
  const test::Folder folder;
  FitOptions options;
  for (int i = 0; i < 300; ++i) options.group_values.push_back(i);
  const Setting before(shops(folder, 300, true), options);
  const std::uint32_t row = before.data.folds.all[0].training[0];
  const Setting after(shops(folder, 300, true, {row}), options);
  // Only the mean of all 240 rows moves. With the row in it, its level's would move by about 0.3.
  EXPECT_NEAR(before.data.fold_targets[0].statistics[2 * row],
              after.data.fold_targets[0].statistics[2 * row], 0.02);
}

TEST(Fit, ScoresRandomLabelsAsChanceAndSaysSo) {
  const test::Folder folder;
  const FitReport report = fit(shops(folder, 600, false), {.effort = Effort::quick});
  EXPECT_NEAR(*report.validation.auc, 0.5, 0.07);
  EXPECT_NEAR(*report.validation.log_loss, std::log(2), 0.01);
  EXPECT_THAT(report.warnings, testing::ElementsAre(testing::HasSubstr("not clearly below")));
}

TEST(Fit, FindsWhatMattersAndSavesIt) {
  const test::Folder folder;
  const Dataset data = shops(folder, 600, true);
  const FitReport report = fit(data, {.effort = Effort::quick, .threads = 1});
  EXPECT_GT(*report.validation.accuracy, 0.93);
  EXPECT_EQ(report.importance.back().column, "b");
  EXPECT_LT(10 * report.importance.back().importance, report.importance[1].importance);

  report.ensemble.save(folder / "one");
  fit(data, {.effort = Effort::quick, .threads = 3}).ensemble.save(folder / "three");
  EXPECT_EQ(folder.read("one"), folder.read("three"));
  EXPECT_EQ(predict(Ensemble::load(folder / "one"), data).values,
            predict(report.ensemble, data).values);
}

TEST(Fit, SolvesALinearTargetExactly) {
  test::Sample sample = test::smooth_targets(120, 4, 1, 8);
  const auto truth = [](const float* x) { return 100 + 3 * x[0] - 2 * x[3]; };
  for (std::size_t i = 0; i < sample.rows; ++i) sample.y[i] = truth(&sample.x[4 * i]);
  const FitReport report = fit(sample.view(), {.effort = Effort::quick});
  EXPECT_LT(*report.linear->rmse, 1e-3);
  const std::vector<float> row{3, 0, -1, -3};
  EXPECT_NEAR(predict(report.ensemble, Dataset({row.data(), 1, 4})).values[0], truth(row.data()),
              1e-2);
}

TEST(Fit, ProjectsWideRowsOnce) {
  const test::Sample all = test::low_rank_classes(500, 300, 5, 3, 0.3, 2);
  const test::Sample own = all.slice(0, 300);
  const test::Sample held = all.slice(300, 200);
  const FitReport report =
      fit(own.view(),
          {.scale = Scale::shared, .effort = Effort::quick, .folds = 2, .test = held.view()});
  EXPECT_GT(*report.test->accuracy,
            *train(own.view(), {.test = held.view()}).test->accuracy - 0.02);
  EXPECT_EQ(report.rank, 128);
  EXPECT_GT(report.saving, 1);
}

TEST(Fit, ReturnsTheBestSoFarWhenCancelled) {
  const test::Folder folder;
  const Dataset data = shops(folder, 600, true);
  const auto until = [](std::size_t share) {
    return FitOptions{
        .effort = Effort::quick, .threads = 1, .on_progress = [share](const Progress& now) {
          return now.done * 100 < share * now.total;
        }};
  };
  EXPECT_THROW(static_cast<void>(fit(data, until(0))), CancelledError);
  const FitReport report = fit(data, until(20));
  EXPECT_EQ(report.stop, Stop::cancelled);
  EXPECT_GT(*predict(report.ensemble, data).score->accuracy, 0.85);
}

}  // namespace
}  // namespace rankstream::fitting
