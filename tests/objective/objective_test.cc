#include "objective/objective.h"

#include <cmath>

#include "support/support.h"

namespace rankstream::objective {
namespace {

// The losses by their definitions, for one row.
double defined_loss(Activation link, const std::vector<double>& scores, const float* targets) {
  double total = 0;
  for (const double score : scores) total += std::exp(score);
  double loss = 0;
  for (std::size_t k = 0; k < scores.size(); ++k) {
    const double s = scores[k];
    const double y = targets[k];
    if (link == Activation::identity) loss += (s - y) * (s - y) / 2;
    if (link == Activation::sigmoid) loss += std::log1p(std::exp(s)) - y * s;
    if (link == Activation::exp) loss += std::exp(s) - y + y * (std::log(y) - s);
    if (link == Activation::softmax) loss -= y * (s - std::log(total));
  }
  return loss;
}

class EachObjective : public testing::TestWithParam<Activation> {
 protected:
  const Objective& objective_ = objective_for(GetParam());
  const std::array<float, 6> values_{0.2F, 0.5F, 0.3F, 0.7F, 0.1F, 0.2F};
  const Targets targets_{.values = FloatMatrix(ConstView{values_.data(), 2, 3, 3}),
                         .weights = {0.5F, 1.5F}};
};

TEST_P(EachObjective, HasTheDerivativesOfItsDefinitionUnderSoftTargetsWeightsAndOffsets) {
  test::Dice dice(3);
  const FloatMatrix scores = dice.matrix(2, 3);
  const FloatMatrix offsets = dice.matrix(2, 3);
  const TargetBlock block{nullptr, targets_.values, targets_.weights.data(), offsets};
  FloatMatrix gradient = scores;

  const double loss = objective_.gradient(gradient, block);
  // The same rows side by side, as trees have them.
  std::vector<FloatMatrix> across(4, FloatMatrix(3, vector_floats));
  for (std::size_t k = 0; k < 6; ++k) {
    across[0](k % 3, k / 3) = scores(k / 3, k % 3) + offsets(k / 3, k % 3);
    across[1](k % 3, k / 3) = values_.at(k);
  }
  const std::array<float, vector_floats> weights{0.5F, 1.5F};
  objective_.differentiate(across[0], across[1], weights.data(), {across[2], across[3]});

  constexpr double step = 1e-3;
  double wanted = 0;
  for (std::size_t i = 0; i < 2; ++i) {
    const auto moved = [&](std::size_t k, double by) {
      std::vector<double> row(3);
      for (std::size_t j = 0; j < 3; ++j)
        row[j] = double{scores(i, j)} + offsets(i, j) + (j == k ? by : 0);
      return targets_.weights[i] * defined_loss(GetParam(), row, &values_.at(3 * i));
    };
    wanted += moved(0, 0);
    for (std::size_t k = 0; k < 3; ++k) {
      EXPECT_NEAR(gradient(i, k), (moved(k, step) - moved(k, -step)) / (2 * step), 1e-4);
      EXPECT_NEAR(across[2](k, i), gradient(i, k), 1e-5);
      EXPECT_NEAR(across[3](k, i),
                  (moved(k, step) - 2 * moved(k, 0) + moved(k, -step)) / (step * step), 1e-4);
    }
  }
  EXPECT_NEAR(loss, wanted, 1e-4);
}

TEST_P(EachObjective, HasAConstantAnswerAtWhichTheGradientVanishes) {
  RowList rows(20000);
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = i % 2;
  const Moments moments(targets_, 3, rows);
  FloatMatrix scores(2, 3);
  for (std::size_t k = 0; k < 3; ++k)
    scores(0, k) = scores(1, k) =
        static_cast<float>(objective_.constant(targets_, rows, moments)[k]);
  static_cast<void>(
      objective_.gradient(scores, {nullptr, targets_.values, targets_.weights.data()}));
  for (std::size_t k = 0; k < 3; ++k) {
    EXPECT_GT(std::abs(scores(0, k)), 0.03);
    EXPECT_NEAR(scores(0, k) + scores(1, k), 0, 1e-3);
  }
}

INSTANTIATE_TEST_SUITE_P(Links, EachObjective,
                         testing::Values(Activation::identity, Activation::sigmoid, Activation::exp,
                                         Activation::softmax));

// The deviance by its definition: twice the integral of (y - t) / t^power, from the answer to y.
double integrated_deviance(double power, double target, double answer) {
  constexpr int steps = 20000;
  const double step = (target - answer) / steps;
  double sum = 0;
  for (int i = 0; i < steps; ++i) {
    const double t = answer + (i + 0.5) * step;
    sum += (target - t) / std::pow(t, power) * step;
  }
  return 2 * sum;
}

TEST(Deviances, AreTheirIntegralsAndGiveNetworksAndTreesOneGradient) {
  for (const auto& [name, power] :
       {std::pair{"poisson", 1.0}, {"tweedie:1.3", 1.3}, {"gamma", 2.0}}) {
    const Loss loss = Loss::named(name);
    const std::unique_ptr<const Objective> objective = objective_for(loss, {});
    for (const auto& [target, score] : {std::pair{0.2F, 0.5F}, {4.0F, -1.0F}}) {
      const double answer = std::exp(score);
      EXPECT_NEAR(deviance(loss, target, answer), integrated_deviance(power, target, answer), 1e-5);
      std::vector<FloatMatrix> cells(4, FloatMatrix(1, vector_floats));
      cells[0](0, 0) = score;
      cells[1](0, 0) = target;
      const std::array<float, vector_floats> weights{1};
      objective->differentiate(cells[0], cells[1], weights.data(), {cells[2], cells[3]});
      const View one = cells[0].view().column_range(0, 1);
      static_cast<void>(
          objective->gradient(one, {nullptr, cells[1].view().column_range(0, 1), nullptr}));
      const double slope = (answer - target) * std::pow(answer, 1 - power);
      EXPECT_NEAR(one(0, 0), slope, 1e-4) << name;
      EXPECT_NEAR(cells[2](0, 0), slope, 1e-4) << name;
      EXPECT_GT(cells[3](0, 0), 0) << name;
    }
  }
}

}  // namespace
}  // namespace rankstream::objective
