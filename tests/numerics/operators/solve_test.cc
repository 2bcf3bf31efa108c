#include <algorithm>

#include "support/matrices.h"

namespace rankstream {
namespace {

using test::apart;
using testing::HasSubstr;

class Solve : public testing::Test {
 protected:
  // Features U diag(s), so that each coefficient has its own problem: s^2 x^2 / 2n - pull x.
  Solve() {
    const Matrix u = test::reflection(dice_, 6);
    features_ = test::times(u, test::diagonal(sizes_, 6, 4));
    targets_ = test::times(u, {6, 1, rotated_});
  }

  [[nodiscard]] Matrix closed_form(double l2,
                                   const std::function<double(double, double)>& finish) const {
    Matrix x{4, 1};
    for (std::size_t j = 0; j < 4; ++j)
      x(j, 0) = finish(sizes_[j] * rotated_[j] / 6, sizes_[j] * sizes_[j] / 6 + l2);
    return x;
  }

  std::vector<Term> smooth_terms() {
    Matrix labels = test::normal_matrix(dice_, 6, 2);
    for (double& label : labels.values) label = label > 0 ? 1 : 0;
    Matrix observed = test::normal_matrix(dice_, 3, 4);
    observed(1, 2) = std::nan("");
    return {least_squares(features_, targets_),
            least_squares(test::normal_matrix(dice_, 3, 7), test::normal_matrix(dice_, 3, 2), 0.3),
            logistic(features_, labels, 0.1),
            masked_entries(observed, 0.2),
            bilinear(test::normal_matrix(dice_, 3, 4), test::normal_matrix(dice_, 3, 5),
                     test::normal_matrix(dice_, 3, 1)),
            relu_network(features_, test::normal_matrix(dice_, 6, 2), 5, 0.01),
            relu_network(features_, {6, 1, {0, 1, 2, 2, 1, 0}}, 5, 0, true)};
  }

  test::Dice dice_{3};
  std::vector<double> sizes_{9, 3, 1, 0.3};
  std::vector<double> rotated_{2, -1, 0.2, 5, 1, 1};
  Matrix features_;
  Matrix targets_;
};

TEST_F(Solve, GradientsAgreeWithFiniteDifferences) {
  for (const Term& term : smooth_terms()) {
    const Matrix x = test::normal_matrix(dice_, term.rows, term.columns);
    const Matrix gradient = term.gradient(x);
    for (std::size_t k = 0; k < x.values.size(); ++k) {
      Matrix step{x.rows, x.columns};
      step.values[k] = 1e-6;
      EXPECT_NEAR(gradient.values[k],
                  (term.value(test::plus(x, 1, step)) - term.value(test::plus(x, -1, step))) / 2e-6,
                  1e-6)
          << term.name;
    }
  }
}

TEST_F(Solve, ProximalMapsOfLossesUndoAGradientStep) {
  for (const Term& term : smooth_terms()) {
    if (!term.proximal) continue;
    const Matrix x = test::normal_matrix(dice_, term.rows, term.columns);
    const Matrix y = term.proximal(0.7)(x);
    EXPECT_LT(apart(test::plus(y, 0.7, term.gradient(y)), x), 1e-12) << term.name;
  }
}

TEST_F(Solve, RidgeLassoAndABoxMatchTheirClosedForms) {
  const Term loss = least_squares(features_, targets_, 0.05);
  const auto expect = [&](const Operator& op, const std::function<double(double, double)>& finish) {
    const SolveReport report = solve(op, {4, 1}, {.tolerance = 1e-13});
    EXPECT_EQ(report.stop, Stop::converged);
    EXPECT_LE(apart(report.solution, closed_form(0.05, finish)),
              report.distance_bound.value_or(1e-9));
    return report;
  };
  expect(gradient_step(loss), std::divides());
  for (const auto split : {forward_backward, douglas_rachford}) {
    const auto lasso = expect(split(loss, l1_norm(0.1), {}), [](double pull, double bend) {
      return (pull - std::clamp(pull, -0.1, 0.1)) / bend;
    });
    EXPECT_EQ(lasso.solution(2, 0), 0);
    expect(split(loss, box_constraint(-0.1, 1), {}),
           [](double pull, double bend) { return std::clamp(pull / bend, -0.1, 1.0); });
  }
}

TEST_F(Solve, TheNuclearNormAndABallShrinkSingularValues) {
  const Matrix u = test::reflection(dice_, 3);
  const Matrix v = test::reflection(dice_, 5);
  const auto with = [&](const std::vector<double>& values) {
    return test::times(test::times(u, test::diagonal(values, 3, 5)), v);
  };
  const Term loss = masked_entries(with({12, 4, 3}));
  const SolveReport report = solve(douglas_rachford(loss, nuclear_norm(3.5)), {3, 5});
  EXPECT_LT(apart(report.solution, with({8.5, 0.5, 0})), 1e-8);
  EXPECT_NEAR(report.objective.value_or(0), (3.5 * 3.5 * 2 + 9) / 2 + 3.5 * 9, 1e-7);
  EXPECT_LT(apart(solve(forward_backward(loss, ball_constraint(6.5)), {3, 5}).solution,
                  with({6, 2, 1.5})),
            1e-8);
}

TEST_F(Solve, AccelerationSavesMostStepsAndInventsNoFixedPoint) {
  const Operator op = gradient_step(least_squares(features_, targets_));
  EXPECT_LT(20 * solve(op, {4, 1}).evaluations, solve(op, {4, 1}, {.anderson = 0}).evaluations);
  const Operator shift{.step = [](const Matrix& x) {
    return test::plus(x, 0.1, {1, 2, {1, 1.0 / 3}});
  }};
  EXPECT_EQ(solve(shift, {1, 2}, {.max_iterations = 500}).stop, Stop::iteration_limit);
}

// Its residual is nearly flat far out, where an unguarded leap overshoots and never comes back.
TEST_F(Solve, TheSafeguardTamesALeapThatWouldDiverge) {
  const Operator op{.step = [](const Matrix& x) {
    return Matrix{1, 1, {x(0, 0) - std::atan(x(0, 0))}};
  }};
  EXPECT_LT(
      std::abs(solve(op, {1, 1, {30}}, {.max_iterations = 100, .anderson = 1}).solution(0, 0)),
      1e-9);
}

TEST_F(Solve, GoesOnPastASmallResidualWhenColumnsDifferInScale) {
  const SolveReport report =
      solve(gradient_step(least_squares({2, 2, {1e6, 0, 0, 1}}, {2, 1, {1e6, 1}})), {2, 1});
  EXPECT_LT(apart(report.solution, {2, 1, {1, 1}}), 0.01);
}

TEST_F(Solve, SaysSoWhenConstraintsContradictEachOther) {
  EXPECT_THAT(solve(douglas_rachford(box_constraint(2, 3), ball_constraint(1)), {2, 1},
                    {.max_iterations = 500})
                  .warnings,
              testing::Contains(HasSubstr("no fixed point")));
}

TEST_F(Solve, EachAlphaHoldsAndASmallerOneIsRefuted) {
  std::vector<Operator> ops;
  for (const Term& term : smooth_terms()) {
    if (!term.convex) continue;
    ops.insert(ops.end(), {gradient_step(term, 1.9 / term.smoothness.value_or(0)),
                           forward_backward(term, nuclear_norm(0.1))});
    if (term.proximal) ops.push_back(douglas_rachford(term, l1_norm(0.2)));
  }
  ops.push_back(compose(compose(ops[0], proximal_step(ball_constraint(1))),
                        proximal_step(box_constraint(0, 1))));
  for (const Operator& op : ops) EXPECT_TRUE(averagedness(op, {op.rows, op.columns}, 3).holds);
  EXPECT_DOUBLE_EQ(ops[0].alpha.value_or(0), 0.95);
  ops[0].alpha = 0.94;
  EXPECT_FALSE(averagedness(ops[0], {4, 1}, 3).holds);
}

TEST_F(Solve, AReluNetworkYieldsAPairThatAStepMovesApart) {
  const Operator op = gradient_step(relu_network(features_, targets_, 8, 0.001), 0.01);
  const Averagedness found = averagedness(op, relu_network_start(4, 8, 1), 1);
  EXPECT_FALSE(found.holds);
  EXPECT_GT(apart(op(found.first), op(found.second)), apart(found.first, found.second));
}

TEST_F(Solve, TheResidualDistanceOfTwoScalingsIsAtACorner) {
  const auto scaling = [](double keep) {
    return Operator{.step = [keep](const Matrix& x) { return test::plus(x, keep - 1, x); }};
  };
  const Box box{{1, 2}, {{1, 2, {3, 0}}, {1, 2, {0, 4}}}, 2};
  EXPECT_NEAR(residual_distance(scaling(0.5), scaling(0.75), box).distance, 0.25 * 10, 1e-14);
}

TEST_F(Solve, NamesWhatIsWrong) {
  const Term loss = least_squares(features_, targets_);
  EXPECT_THAT(test::refusal([&] { static_cast<void>(gradient_step(loss, 1)); }),
              HasSubstr("only below 0.148148"));
  EXPECT_THAT(test::refusal([&] {
                static_cast<void>(solve(gradient_step(loss), {3, 1}));
              }),
              HasSubstr("4 x 1 is needed"));
  EXPECT_THAT(test::refusal([&] { static_cast<void>(logistic(features_, targets_)); }),
              HasSubstr("labels, row 1"));
  const Operator doubling{.step = [](const Matrix& x) { return test::plus(x, 1, x); },
                          .convex = false};
  EXPECT_THROW(static_cast<void>(solve(doubling, {1, 1, {1}})), DivergedError);
}

}  // namespace
}  // namespace rankstream
