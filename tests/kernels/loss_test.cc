#include "kernels/loss.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "support/support.h"

namespace rankstream::kernels {
namespace {

using Loss = test::EachTarget;

TEST_P(Loss, CrossEntropyAgreesWithAPlainLoop) {
  test::Dice dice(2);
  for (const std::size_t classes : {2, 3, 4, 5, 8, 10, 15, 16, 17, 33}) {
    for (const std::size_t rows : {1, 15, 32, 33, 70}) {
      FloatMatrix scores = dice.matrix(rows, classes);
      blend(rows == 15 ? 300 : 3, scores, 0, scores);  // The large ones overflow a naive exp.
      std::vector<std::uint32_t> labels(rows);
      std::vector<float> weights(rows);
      for (std::size_t i = 0; i < rows; ++i) {
        labels[i] = static_cast<std::uint32_t>(dice.below(classes));
        weights[i] = static_cast<float>(dice.below(3));
      }
      FloatMatrix slopes = scores;
      const double loss = cross_entropy(slopes, labels.data(), weights.data());

      double truth = 0;
      for (std::size_t i = 0; i < rows; ++i) {
        const float* row = scores.view().row(i);
        const double peak = *std::max_element(row, row + classes);
        double sum = 0;
        for (std::size_t k = 0; k < classes; ++k) sum += std::exp(row[k] - peak);
        truth += weights[i] * (std::log(sum) + peak - row[labels[i]]);
        for (std::size_t k = 0; k < classes; ++k) {
          const double miss = std::exp(row[k] - peak) / sum - (k == labels[i] ? 1 : 0);
          ASSERT_NEAR(slopes(i, k), weights[i] * miss, 2e-6);
        }
        for (std::size_t k = classes; k < vector_floats; ++k) ASSERT_EQ(slopes(i, k), 0);
      }
      ASSERT_NEAR(loss, truth, 2e-6 * (1 + truth)) << rows << " x " << classes;
    }
  }
}

TEST_P(Loss, LogisticAndPoissonAgreeWithPlainLoops) {
  test::Dice dice(4);
  const std::vector<float> weights{0, 1, 2.5, 1, 1};
  for (const std::size_t outputs : {1, 7, 16, 19}) {
    FloatMatrix scores = dice.matrix(weights.size(), outputs);
    blend(outputs == 7 ? 9 : 2, scores, 0, scores);
    FloatMatrix targets(weights.size(), outputs);
    for (float& target : targets.storage()) target = static_cast<float>(dice.below(2));
    FloatMatrix counts = targets;
    blend(3, counts, 0, counts);
    FloatMatrix logistic = scores;
    FloatMatrix poisson = scores;
    const double entropy = entrywise_loss({Activation::sigmoid}, logistic, targets, weights.data());
    const double deviance = entrywise_loss({Activation::exp}, poisson, counts, weights.data());

    double true_entropy = 0;
    double true_deviance = 0;
    for (std::size_t i = 0; i < weights.size(); ++i) {
      for (std::size_t k = 0; k < outputs; ++k) {
        const double mean = std::exp(double{scores(i, k)});
        const double count = counts(i, k);
        true_entropy += weights[i] * std::log1p(count > 0 ? 1 / mean : mean);
        true_deviance +=
            weights[i] * (mean - count + (count > 0 ? count * std::log(count / mean) : 0));
        ASSERT_NEAR(logistic(i, k), weights[i] * (mean / (1 + mean) - targets(i, k)), 1e-6);
        ASSERT_NEAR(poisson(i, k), weights[i] * (mean - count), 2e-6 * (mean + count));
      }
    }
    EXPECT_NEAR(entropy, true_entropy, 2e-6 * true_entropy);
    EXPECT_NEAR(deviance, true_deviance, 2e-6 * true_deviance);
  }
}

TEST_P(Loss, SquaredErrorAgreesWithAPlainLoop) {
  test::Dice dice(3);
  for (const std::size_t outputs : {1, 4, 7, 16, 19}) {
    const FloatMatrix values = dice.matrix(9, outputs);
    const FloatMatrix targets = dice.matrix(9, outputs);
    const std::vector<float> weights{1, 0, 2, 0.5, 1, 1, 3, 1, 1};
    FloatMatrix slopes = values;
    const double loss = entrywise_loss({Activation::identity}, slopes, targets, weights.data());
    double truth = 0;
    for (std::size_t i = 0; i < 9; ++i) {
      for (std::size_t k = 0; k < outputs; ++k) {
        const double miss = double{values(i, k)} - targets(i, k);
        truth += weights[i] * miss * miss / 2;
        ASSERT_NEAR(slopes(i, k), weights[i] * miss, 2e-6);
      }
    }
    EXPECT_NEAR(loss, truth, 1e-6 * truth);
  }
}

TEST_P(Loss, IsNotFiniteIfAScoreIsNot) {
  const std::uint32_t label = 0;
  for (const float bad :
       {std::numeric_limits<float>::quiet_NaN(), std::numeric_limits<float>::infinity()}) {
    for (std::size_t k = 0; k < 19; ++k) {
      FloatMatrix scores(1, 19);
      scores(0, k) = bad;
      EXPECT_FALSE(std::isfinite(cross_entropy(scores, &label, nullptr))) << k;
    }
  }
}

RANKSTREAM_ON_EACH_TARGET(Loss);

}  // namespace
}  // namespace rankstream::kernels
