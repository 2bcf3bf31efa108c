#include <algorithm>
#include <map>
#include <numeric>

#include "support/matrices.h"

namespace rankstream {
namespace {

using testing::HasSubstr;
using Lengths = std::vector<std::size_t>;

long double entry_of(const CpModel& model, std::size_t place) {
  long double sum = 0;
  for (std::size_t k = 0; k < model.rank(); ++k) {
    long double term = model.weights[k];
    std::size_t rest = place;
    for (std::size_t axis = model.factors.size(); axis-- > 0; rest /= model.factors[axis].rows) {
      term *= model.factors[axis](rest % model.factors[axis].rows, k);
    }
    sum += term;
  }
  return sum;
}

std::vector<double> true_slice_errors(const Tensor& x, const CpModel& model) {
  std::vector<long double> squares(x.shape.back());
  for (std::size_t place = 0; place < x.values.size(); ++place) {
    if (!std::isnan(x.values[place]))
      squares[place % squares.size()] += std::pow(x.values[place] - entry_of(model, place), 2);
  }
  std::vector<double> errors(squares.size());
  std::ranges::transform(squares, errors.begin(),
                         [](long double square) { return static_cast<double>(std::sqrt(square)); });
  return errors;
}

double true_error(const Tensor& x, const CpModel& model) {
  const auto size = [](const std::vector<double>& all) {
    return std::accumulate(all.begin(), all.end(), 0.0,
                           [](double a, double b) { return std::hypot(a, b); });
  };
  return size(true_slice_errors(x, model)) / size(true_slice_errors(x, {}));
}

// `common` is how much the columns of each factor share, which is what makes a fit crawl.
Tensor planted(const Lengths& shape, std::size_t rank, double noise = 0, double common = 0) {
  test::Dice dice(rank);
  CpModel model{std::vector<double>(rank, 1)};
  Tensor x{shape, std::vector<double>(std::accumulate(shape.begin(), shape.end(), std::size_t{1},
                                                      std::multiplies()))};
  for (const std::size_t length : shape) {
    const Matrix shared =
        test::times(test::normal_matrix(dice, length, 1), {1, rank, model.weights});
    model.factors.push_back(test::plus(test::normal_matrix(dice, length, rank), common, shared));
  }
  for (std::size_t place = 0; place < x.values.size(); ++place)
    x.values[place] = static_cast<double>(entry_of(model, place)) + noise * dice.normal();
  return x;
}

TEST(Decompose, FindsPlantedRanksOfAnyOrderAndShape) {
  for (const auto& [shape, rank] :
       std::vector<std::pair<Lengths, std::size_t>>{{{20, 25, 30}, 4},
                                                    {{6, 6, 6}, 7},
                                                    {{200, 3, 4}, 4},
                                                    {{3, 4, 200}, 4},
                                                    {{5, 6, 7, 4}, 5},
                                                    {{3, 4, 3, 4, 3}, 3},
                                                    {{1, 7, 6}, 2}}) {
    const Tensor x = planted(shape, rank, 0, 1.5);
    const DecomposeReport report = decompose(x, {.tolerance = 1e-9});
    EXPECT_EQ(report.model.rank(), rank);
    EXPECT_EQ(report.rank_lower_bound, std::min(rank, std::ranges::max(shape)));
    EXPECT_LE(true_error(x, report.model), 1e-9);
    EXPECT_NEAR(report.error, true_error(x, report.model), 1e-14);
  }
}

TEST(Decompose, FindsTermsFarSmallerThanTheLargest) {
  test::Dice dice(1);
  CpModel model{{1, 1e-3, 1e-6, 1e-9}};
  for (int axis = 0; axis < 3; ++axis) model.factors.push_back(test::normal_matrix(dice, 12, 4));
  EXPECT_EQ(decompose(model.full(), {.tolerance = 1e-11, .max_rank = 8}).model.rank(), 4);
}

TEST(Decompose, ReachesTheKnownOptimumOfADiagonalTensor) {
  Tensor x{{4, 4, 4}, std::vector<double>(64)};
  for (std::size_t k = 0; k < 4; ++k) x.values[k * 21] = std::pow(3, 3 - k);
  const DecomposeReport report = decompose(x, {.rank = 2});
  EXPECT_NEAR(report.error, std::sqrt(10.0 / 820), 1e-7);
  EXPECT_THAT(report.model.weights, testing::Pointwise(testing::DoubleNear(1e-3), {27, 9}));
  EXPECT_EQ(report.rank_lower_bound, 2);
  EXPECT_EQ(decompose(x, {.slice_tolerance = 2}).model.rank(), 3);
}

TEST(Decompose, MeetsEveryToleranceWithARankAboveItsBound) {
  const Tensor x = planted({4, 5, 6}, 3, 0.3);
  std::size_t rank = 0;
  for (const double tolerance : {2.0, 0.5, 0.1, 0.01, 1e-12}) {
    const DecomposeReport report =
        decompose(x, {.tolerance = tolerance, .restarts = 1, .max_iterations = 300});
    EXPECT_LE(true_error(x, report.model), tolerance);
    EXPECT_GE(report.model.rank(), std::max(rank, report.rank_lower_bound));
    rank = report.model.rank();
    const DecomposeReport sliced =
        decompose(x, {.slice_tolerance = 10 * tolerance, .restarts = 1, .max_iterations = 300});
    EXPECT_LE(std::ranges::max(true_slice_errors(x, sliced.model)), 10 * tolerance);
    EXPECT_EQ(sliced.error, sliced.worst_slice_error);
  }
  EXPECT_EQ(decompose(x, {.tolerance = 0.01, .max_rank = 2}).tolerance_met, false);
}

// One term must serve two slices that are vectors, and a sum of squares favours the longer.
TEST(Decompose, LowersTheWorstSliceBelowWhatLeastSquaresLeaves) {
  const Tensor x = test::stacked({{2, 1, {2, 0}}, {2, 1, {3 * 0.6, 3 * 0.8}}});
  // With a unit vector at angle a, the errors are 2 sin(a) and 3 sin(b - a), where cos(b) = 0.6.
  const double optimum = 2 * std::sin(std::atan2(3 * 0.8, 2 + 3 * 0.6));
  EXPECT_GT(decompose(x, {.rank = 1}).worst_slice_error, 1.15 * optimum);
  EXPECT_NEAR(decompose(x, {.rank = 1, .objective = Objective::worst_slice}).worst_slice_error,
              optimum, 1e-3);
}

TEST(Decompose, FillsGapsAndCountsOnlyKnownEntries) {
  const Tensor whole = planted({12, 13, 14}, 3);
  for (const double share : {0.1, 0.7}) {
    Tensor x = whole;
    test::Dice dice(5);
    for (double& value : x.values) value = dice.uniform() < share ? std::nan("") : value;
    const DecomposeReport exact = decompose(x, {.rank = 3, .missing = true, .restarts = 1});
    EXPECT_LT(true_error(whole, exact.model), 1e-9);
    const DecomposeReport rough =
        decompose(x, {.rank = 2, .missing = true, .restarts = 0, .max_iterations = 40});
    EXPECT_NEAR(rough.error, true_error(x, rough.model), 1e-13);
    EXPECT_EQ(rough.missing,
              std::ranges::count_if(x.values, [](double v) { return std::isnan(v); }));
  }
}

// Blocks of rank one at random places, with each entry listed in two halves, and some stray ones.
SparseTensor blocks(const Lengths& shape, std::size_t count, std::size_t strays) {
  test::Dice dice(count);
  SparseTensor x{shape};
  const auto add = [&](const std::vector<std::uint32_t>& index, double value) {
    x.indices.insert(x.indices.end(), index.begin(), index.end());
    x.values.push_back(value);
  };
  std::vector<std::uint32_t> index(shape.size());
  for (std::size_t k = 0; k < count + strays; ++k) {
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
      index[axis] = static_cast<std::uint32_t>(dice.below(shape[axis] - 1));
    if (k >= count) add(index, dice.normal());
    for (std::size_t corner = 0; k < count && corner < 2U << shape.size(); ++corner) {
      std::vector<std::uint32_t> place = index;
      double value = 1 + static_cast<double>(k);
      for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        place[axis] += corner >> axis & 1U;
        value *= (corner >> axis & 1U) == 0 ? 1 : -0.5;
      }
      add(place, value);
    }
  }
  return x;
}

Tensor spread_out(const SparseTensor& x, double absent) {
  std::map<std::size_t, double> sums;
  for (std::size_t k = 0; k < x.values.size(); ++k) {
    std::size_t place = 0;
    for (std::size_t axis = 0; axis < x.shape.size(); ++axis)
      place = place * x.shape[axis] + x.indices[k * x.shape.size() + axis];
    sums[place] += x.values[k];
  }
  Tensor dense{x.shape, std::vector(std::accumulate(x.shape.begin(), x.shape.end(), std::size_t{1},
                                                    std::multiplies()),
                                    absent)};
  for (const auto& [place, sum] : sums) dense.values[place] = sum;
  return dense;
}

TEST(Decompose, ReportsTheTrueErrorsOfASparseTensor) {
  for (const Lengths& shape : {Lengths{600, 40, 45}, {20, 30, 44, 41}}) {
    const SparseTensor x = blocks(shape, 3, 200);
    for (const bool missing : {false, true}) {
      const DecomposeReport report = decompose(x, {.rank = 2,
                                                   .objective = Objective::worst_slice,
                                                   .missing = missing,
                                                   .restarts = 0,
                                                   .max_iterations = 20});
      EXPECT_THAT(report.slice_errors,
                  testing::Pointwise(
                      testing::DoubleNear(1e-5),
                      true_slice_errors(spread_out(x, missing ? std::nan("") : 0), report.model)));
      EXPECT_LE(report.rank_lower_bound, 2);
    }
  }
}

TEST(Decompose, FindsEveryBlockOfATensorTooLargeToBeDense) {
  const SparseTensor x = blocks({3000, 4000, 5000, 2000}, 6, 0);
  const DecomposeReport report = decompose(x, {.tolerance = 1e-4});
  ASSERT_EQ(report.model.rank(), 6);
  EXPECT_EQ(report.tolerance_met, true);
  EXPECT_LE(report.rank_lower_bound, 6);
  EXPECT_GE(report.rank_lower_bound, 3);
  for (std::size_t k = 0; k < 6; ++k)  // Two halves, times four vectors (1, -1/2).
    EXPECT_NEAR(report.model.weights[k], 2 * static_cast<double>(6 - k) * 1.25 * 1.25, 1e-3);
  EXPECT_THAT(test::refusal([] {
                static_cast<void>(decompose(SparseTensor{{2, 2, 2}, {0, 2, 0}, {1}}, {.rank = 1}));
              }),
              HasSubstr("[0, 2, 0] lies outside"));
}

TEST(Decompose, RecoversFromFewEntriesOrSaysThatTheTermsDiverge) {
  const Tensor whole = planted({20, 20, 20}, 3);
  std::size_t warned = 0;
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    Tensor x = whole;
    test::Dice dice(seed);
    for (double& value : x.values) value = dice.uniform() < 0.92 ? std::nan("") : value;
    EXPECT_LT(
        true_error(whole, decompose(x, {.rank = 3, .missing = true, .max_iterations = 300}).model),
        1e-4);
    const DecomposeReport once =
        decompose(x, {.rank = 3, .missing = true, .restarts = 0, .max_iterations = 300});
    if (true_error(whole, once.model) < 3) continue;
    ++warned;
    EXPECT_EQ(once.stop, Stop::stalled);
    EXPECT_THAT(once.warnings, testing::Contains(HasSubstr("diverge")));
  }
  EXPECT_GT(warned, 0);
}

TEST(Decompose, CopesWithDegenerateAndExtremeTensors) {
  for (const double value : {1.0, 0.0, 1e200, -1e-200}) {
    const Tensor x{{2, 3, 4}, std::vector<double>(24, value)};
    for (const std::size_t rank : {1, 2, 9}) {
      const DecomposeReport report = decompose(x, {.rank = rank});
      EXPECT_LT(report.error, 1e-13);
      for (const double entry : report.model.full().values)
        EXPECT_NEAR(entry, value, 1e-12 * std::abs(value));
    }
  }
}

TEST(Decompose, RepeatsItselfAndSurvivesItsFile) {
  const Tensor x = planted({30, 40, 50}, 3, 0.1);
  const test::Folder folder;
  const DecomposeReport report = decompose(x, {.rank = 3, .seed = 4, .threads = 2});
  report.save(folder / "a");
  decompose(x, {.rank = 3, .seed = 4, .threads = 2}).save(folder / "b");
  EXPECT_EQ(folder.read("a"), folder.read("b"));
  EXPECT_EQ(CpModel::load(folder / "a").factors, report.model.factors);
}

TEST(Decompose, GivesATrueReportWhenCancelled) {
  const Tensor x = planted({9, 9, 9}, 5, 0.1);
  const DecomposeReport report =
      decompose(x, {.tolerance = 1e-3, .threads = 1, .on_progress = [](const Progress& now) {
                      return now.stage != "fitting" || now.done < 3;
                    }});
  EXPECT_EQ(report.stop, Stop::cancelled);
  EXPECT_NEAR(report.error, true_error(x, report.model), 1e-13);
}

TEST(Decompose, NamesWhatIsWrong) {
  Tensor x = planted({2, 3, 4}, 1);
  const auto problem = [&](const DecomposeOptions& options) {
    return test::refusal([&] { static_cast<void>(decompose(x, options)); });
  };
  EXPECT_THAT(problem({}), HasSubstr("exactly one"));
  EXPECT_THAT(problem({.rank = 0}), HasSubstr("`rank` is 0"));
  EXPECT_THAT(problem({.tolerance = std::nan("")}), HasSubstr("`tolerance` is nan"));
  x.values[21] = std::nan("");
  EXPECT_THAT(problem({.rank = 1}), HasSubstr("[1, 2, 1]"));
  x = {{2, 2}, {1, 2, 3, 4}};
  EXPECT_THAT(problem({.rank = 1}), HasSubstr("three or more axes"));
}

}  // namespace
}  // namespace rankstream
