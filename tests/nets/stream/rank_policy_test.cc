#include "nets/stream/rank_policy.h"

#include <cmath>

#include "nets/stream/window_policy.h"
#include "support/support.h"

namespace rankstream::stream {
namespace {

// 100 units on `rows` x `features`, in batches of 200.
Workload workload(std::size_t features, std::size_t epochs, TrainSettings settings = {},
                  std::size_t rows = 60000) {
  settings.epochs = epochs;
  settings.batch_size = settings.optimizer == Optimizer::gd ? rows : 200;
  settings.tolerance = settings.tolerance.value_or(0.02);
  const std::array<std::size_t, 3> widths{features, 100, 10};
  return {settings, rows, Costs(model::random_parameters(widths, 0), settings)};
}

RemainderEstimate estimate(double error, double drift = 0) {
  return {.error = error, .lower = 0.95 * error, .upper = 1.05 * error, .drift = drift};
}

TEST(GrowthPolicy, StreamsOnlyWhereThatSavesEnough) {
  const GrowthPolicy policy;
  EXPECT_EQ(policy.first_rank(workload(784, 20)), 128);
  EXPECT_EQ(policy.first_rank(workload(784, 3)), 128);
  EXPECT_EQ(policy.first_rank(workload(200, 20)), 0);
  EXPECT_EQ(policy.first_rank(workload(784, 2)), 128);
  EXPECT_EQ(policy.first_rank(workload(784, 1)), 0);
  EXPECT_EQ(policy.first_rank(workload(200, 1, {.rank = 7})), 7);
}

TEST(GrowthPolicy, TrimsTheBasisAtLooseTolerancesAsFarAsTheSpectrumAllows) {
  const auto trimmed = [](double tolerance, double decay) {
    std::vector<double> outside;
    for (int k = 0; k <= 128; ++k) outside.push_back(std::pow(1 + k, -decay));
    return GrowthPolicy().trimmed_rank(workload(784, 20, {.tolerance = tolerance}), outside);
  };
  EXPECT_EQ(trimmed(0.02, 0.2), 128);
  EXPECT_EQ(trimmed(0.05, 0.2), 64);
  EXPECT_EQ(trimmed(0.05, 1), 96);
  EXPECT_EQ(trimmed(0.05, 4), 128);
}

TEST(GrowthPolicy, FollowsItsOptions) {
  GrowthPolicy policy;
  policy.usual_rank = 32;
  EXPECT_EQ(policy.first_rank(workload(784, 20)), 32);
  policy.largest_share = 0.05;
  EXPECT_EQ(policy.first_rank(workload(784, 20)), 0);
}

TEST(GrowthPolicy, KeepsGrowsOrGivesUpAsTheErrorRises) {
  const GrowthPolicy policy;
  const Workload run = workload(784, 20);
  EXPECT_EQ(policy.decide(run, estimate(0.019), 128, 1000).rank, 128);
  EXPECT_EQ(policy.decide(run, estimate(0.022), 128, 1000).rank, 144);
  EXPECT_EQ(policy.decide(run, estimate(0.2), 128, 1000).rank, 192);
  EXPECT_EQ(policy.decide(run, estimate(0.04), 192, 1000).rank, std::nullopt);
  EXPECT_EQ(policy.decide(workload(784, 20, {.rank = 9}), estimate(5), 9, 1000).rank, 9);
}

TEST(GrowthPolicy, ChecksEarlyAndLeavesTimeAfterTheLastCheck) {
  const GrowthPolicy policy;
  for (const std::size_t epochs : {3, 20, 200}) {
    const Workload run = workload(784, epochs);
    std::vector<std::size_t> checks;
    for (std::size_t step = policy.next_check(run, 0, false); step < run.steps();
         step = policy.next_check(run, step, false))
      checks.push_back(step);
    EXPECT_LE(checks.front(), run.steps() / 20);
    EXPECT_LE(checks.back(), run.steps() * 9 / 10);
    EXPECT_LE(checks.size(), 8);
  }
}

TEST(GrowthPolicy, SearchesTwiceEarlyInALongRunAndOnceInAShortOne) {
  const GrowthPolicy policy;
  EXPECT_EQ(policy.next_search(workload(784, 20), 0), 600);
  EXPECT_EQ(policy.next_search(workload(784, 20), 600), 900);
  EXPECT_EQ(policy.next_search(workload(784, 20), 900), 0);
  EXPECT_EQ(policy.next_search(workload(784, 2), 0), 100);
  EXPECT_EQ(policy.next_search(workload(784, 2), 100), 0);
}

TEST(WindowPolicy, LengthensKeptWindowsAndShortensRejectedOnes) {
  const WindowPolicy policy;
  const Workload run = workload(784, 3000, {.optimizer = Optimizer::gd, .tolerance = 0.1}, 5000);
  Windows windows{.length = 20};
  EXPECT_EQ(policy.settle(run, windows, 20, 16, 20, 0.05), 16);
  EXPECT_EQ(windows.length, 34);  // 85% of the length at which the error would reach 0.1.
  EXPECT_EQ(policy.settle(run, windows, 20, 16, 34, 0.2), 16);
  EXPECT_EQ(windows.length, 14);
  EXPECT_EQ(policy.settle(run, windows, 34, 16, 14, 0.01), 16);
  EXPECT_EQ(windows.length, 14);  // It does not grow straight after a retry.
}

TEST(WindowPolicy, PausesEverLongerWhenTheShortestWindowFails) {
  const WindowPolicy policy;
  const Workload run =
      workload(784, 3000, {.optimizer = Optimizer::gd, .tolerance = 0.1, .rank = 10}, 5000);
  Windows windows{.length = policy.shortest};
  EXPECT_EQ(policy.settle(run, windows, 100, 10, 4, 1), 10);
  EXPECT_EQ(windows.dense_until, 100 + policy.first_pause);
  EXPECT_EQ(policy.settle(run, windows, 200, 10, 4, 1), 10);
  EXPECT_EQ(windows.dense_until, 200 + 2 * policy.first_pause);
}

}  // namespace
}  // namespace rankstream::stream
