#include "fit/folds.h"

#include <algorithm>
#include <set>

#include "support/support.h"

namespace rankstream::fitting {
namespace {

std::vector<double> random_keys(std::size_t rows, std::size_t distinct, std::uint64_t seed) {
  test::Dice dice(seed);
  std::vector<double> keys(rows);
  // Squares make some keys far commoner than others.
  for (double& key : keys)
    key = std::floor(std::pow(dice.uniform(), 2) * static_cast<double>(distinct));
  return keys;
}

std::set<double> keys_of(const RowList& rows, const std::vector<double>& keys) {
  std::set<double> found;
  for (const std::uint32_t row : rows) found.insert(keys[row]);
  return found;
}

TEST(Folds, HoldEachRowOutOnceAndSpreadTheClasses) {
  const FoldKeys keys{random_keys(503, 4, 1)};
  const Folds folds = make_folds(keys, 5, 1000, 0);
  std::vector<int> held(503);
  for (const Fold& fold : std::span(folds.all).first(folds.judged)) {
    EXPECT_EQ(fold.training.size() + fold.held_out.size(), 503);
    for (const std::uint32_t row : fold.held_out) {
      ++held[row];
      EXPECT_FALSE(std::ranges::binary_search(fold.training, row));
    }
    for (const double label : {0, 1, 2, 3}) {
      const auto own =
          std::ranges::count(fold.held_out, label, [&](auto row) { return keys.strata[row]; });
      EXPECT_NEAR(own, static_cast<double>(std::ranges::count(keys.strata, label)) / 5, 2);
    }
  }
  EXPECT_THAT(held, testing::Each(1));
  EXPECT_EQ(make_folds(keys, 5, 100, 0).all[0].held_out.size(), 20);
}

TEST(Folds, KeepGroupsTogether) {
  for (const std::size_t groups : {3, 7, 60}) {
    const FoldKeys keys{.strata = std::vector<double>(400), .groups = random_keys(400, groups, 2)};
    const Folds folds = make_folds(keys, 3, 1000, 0);
    for (const Fold& fold : std::span(folds.all).first(folds.judged)) {
      EXPECT_FALSE(fold.held_out.empty());
      const std::set<double> trained = keys_of(fold.training, keys.groups);
      for (const double group : keys_of(fold.held_out, keys.groups))
        EXPECT_FALSE(trained.contains(group));
    }
  }
}

TEST(Folds, AreJudgedOnLaterRowsOnly) {
  for (const std::size_t times : {5, 6, 9, 300}) {
    for (const double sign : {1, -1}) {
      FoldKeys keys{.strata = std::vector<double>(400), .times = random_keys(400, times, 3)};
      for (double& time : keys.times) time *= sign;
      ASSERT_GE(most_folds(keys), 4);
      const Folds folds = make_folds(keys, 4, 1000, 0);
      for (const Fold& fold : std::span(folds.all).first(folds.judged)) {
        ASSERT_FALSE(fold.held_out.empty() || fold.training.empty()) << times;
        EXPECT_LT(*keys_of(fold.training, keys.times).rbegin(),
                  *keys_of(fold.held_out, keys.times).begin());
      }
      EXPECT_EQ(folds.all.back().training.size(), 400);
    }
  }
}

}  // namespace
}  // namespace rankstream::fitting
