#include "support/matrices.h"

namespace rankstream {
namespace {

class Ulra : public testing::Test {
 protected:
  Matrix with_spectrum(const std::vector<double>& values) {
    return test::times(test::times(test::reflection(dice_, 40), test::diagonal(values, 40, 60)),
                       test::reflection(dice_, 60));
  }

  test::Dice dice_{2};
};

TEST_F(Ulra, GivesTheFiguresOfAKnownSpectrum) {
  std::vector<double> values(40);
  for (std::size_t k = 0; k < 40; ++k) values[k] = std::pow(static_cast<double>(k + 1), -1.5);
  double sum = 0;
  double logs = 0;
  double head = 0;
  double tail = 0;
  for (std::size_t k = 0; k < 40; ++k) {
    sum += values[k];
    logs += values[k] * std::log(values[k]);
    (k < 6 ? head : tail) += values[k] * values[k];
  }
  const Matrix residual = with_spectrum(values);
  const UlraReport report =
      ulra(test::stacked({residual, {40, 60}, test::plus(residual, 1e6, residual)}));
  EXPECT_EQ(report.samples, 2);
  EXPECT_EQ(report.paying_rank, 6);
  EXPECT_NEAR(report.score.value_or(0), 1 - std::sqrt(tail / (head + tail)), 1e-12);
  EXPECT_NEAR(report.shared_errors[5], report.errors[5], 1e-10);
  EXPECT_NEAR(report.decay_exponent.value_or(0), 1.5, 1e-10);
  EXPECT_NEAR(report.effective_rank, sum * std::exp(-logs / sum), 1e-10);
  EXPECT_NEAR(report.stack_effective_rank, 1, 1e-9);
}

TEST_F(Ulra, RecoversPlantedRanksAndTellsASharedBasisFromSeparateOnes) {
  for (const std::size_t rank : {1, 3, 5}) {
    const Matrix basis = test::normal_matrix(dice_, rank, 60);
    std::vector<Matrix> shared;
    std::vector<Matrix> separate;
    for (int i = 0; i < 8; ++i) {
      const Matrix left = test::normal_matrix(dice_, 40, rank);
      shared.push_back(
          test::plus(test::times(left, basis), 0.01, test::normal_matrix(dice_, 40, 60)));
      separate.push_back(test::times(left, test::normal_matrix(dice_, rank, 60)));
    }
    const UlraReport one = ulra(test::stacked(shared));
    EXPECT_EQ(one.verdict, Verdict::streamable);
    EXPECT_EQ(one.rank, rank);
    EXPECT_EQ(one.shared_rank, rank);
    EXPECT_DOUBLE_EQ(one.saving, 24.0 / static_cast<double>(rank));
    const UlraReport many = ulra(test::stacked(separate));
    EXPECT_EQ(many.rank, rank);
    EXPECT_EQ(many.shared_rank, 8 * rank);
  }
}

TEST_F(Ulra, CallsNoiseNonStreamableAndTinyMatricesTooSmall) {
  EXPECT_EQ(ulra(test::stacked({test::normal_matrix(dice_, 40, 60)})).verdict,
            Verdict::non_streamable);
  EXPECT_EQ(ulra(test::stacked({test::normal_matrix(dice_, 7, 8)})).verdict, Verdict::too_small);
}

TEST_F(Ulra, GivesEachOfTheThreeTiers) {
  const Trajectory path{test::normal_matrix(dice_, 40, 60), 10};
  const Term sensing = bilinear(test::normal_matrix(dice_, 2, 40),
                                test::normal_matrix(dice_, 2, 60), {2, 1, {1, 2}}, 100);
  EXPECT_EQ(ulra(gradient_step(sensing), path).tier, Tier::streamable);
  EXPECT_EQ(ulra(gradient_step(masked_entries({40, 60}), 0.5), path).tier, Tier::learnable);
  EXPECT_EQ(ulra({.step = [](const Matrix& x) { return test::plus(x, 0.1, x); }}, path).tier,
            Tier::non_learnable);

  const Matrix a = with_spectrum({1});
  const Matrix b = test::plus(a, 1, a);
  EXPECT_EQ(ulra(test::stacked({a, b})).tier, std::nullopt);
  EXPECT_EQ(ulra(test::stacked({a, b}), {}, test::stacked({a, b})).tier, Tier::streamable);
  EXPECT_EQ(ulra(test::stacked({a, b}), {}, test::stacked({b, a})).tier, Tier::non_learnable);
}

TEST_F(Ulra, SeesTheRankOfTheDataInANetworksGradients) {
  const test::Sample low = test::low_rank_classes(300, 200, 4, 2, 1e-4, 6);
  const UlraReport report =
      ulra(low.view(), {.scale = Scale::shared, .epochs = 10}, {.tolerance = 0.01});
  EXPECT_EQ(report.verdict, Verdict::streamable);
  EXPECT_LE(report.rank, 4 + 1 + 2);  // The data's directions, the biases and the outputs.
  EXPECT_EQ(report.samples, 12);
  EXPECT_EQ(report.tier, Tier::non_learnable);
  EXPECT_NE(ulra(low.view(), {.hidden = std::vector<std::size_t>(), .epochs = 10}).tier,
            Tier::non_learnable);
}

}  // namespace
}  // namespace rankstream
