#include <algorithm>

#include "support/matrices.h"

namespace rankstream {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;

constexpr std::array every_form{Form::shepard, Form::projected, Form::quadratic};

class Convert : public testing::Test {
 protected:
  Matrix point_in(const Box& box) {
    Matrix point = box.center;
    for (const Matrix& direction : box.directions)
      point = test::plus(point, box.radius * (2 * dice_.uniform() - 1), direction);
    return point;
  }

  double worst_error(const Operator& op, const LowRankOperator& converted, const Box& box) {
    double worst = 0;
    for (int i = 0; i < 300; ++i) {
      const Matrix point = point_in(box);
      worst = std::max(worst, test::apart(op(point), converted(point)));
    }
    return worst;
  }

  // Directions of unequal length, and not at right angles.
  Box skew_box(std::size_t rows, std::size_t columns) {
    const Matrix first = test::normal_matrix(dice_, rows, columns, 0.15);
    return {test::normal_matrix(dice_, rows, columns, 0.3),
            {first, test::plus(test::normal_matrix(dice_, rows, columns, 0.1), 0.7, first)}};
  }

  test::Dice dice_{8};
  // A gradient step on the sum of log cosh(2 x) / 2, whose gradient is 2-Lipschitz.
  Operator bent_{.step = [](Matrix x) {
    for (double& value : x.values) value -= 0.5 * std::tanh(2 * value);
    return x;
  }};
  Operator sensing_ = gradient_step(bilinear(
      test::normal_matrix(dice_, 3, 7), test::normal_matrix(dice_, 3, 6), {3, 1, {1, -2, 3}}, 0.8));
};

TEST_F(Convert, EachFormKeepsItsBoundAtFreshPointsOfANonlinearOperator) {
  const Box box = skew_box(3, 4);
  for (const Form form : every_form) {
    for (const double tolerance : {0.6, 0.15}) {
      const LowRankOperator converted = convert(bent_, box, {.tolerance = tolerance, .form = form});
      const ConvertReport& report = converted.report();
      EXPECT_EQ(report.evidence, Evidence::conditional);
      EXPECT_LE(report.net_radius, tolerance / 8);
      EXPECT_LE(report.worst_slice_error, tolerance / 4);
      EXPECT_LE(worst_error(bent_, converted, box), report.error);
      EXPECT_LE(report.error, form == Form::quadratic ? 2 * tolerance : 0.75 * tolerance);
    }
  }
}

TEST_F(Convert, ThePrintedWeightsFailThatCheck) {
  const Box square{{1, 2, {0.5, 0.5}}, {{1, 2, {1, 0}}, {1, 2, {0, 1}}}, 0.5};
  EXPECT_LT(worst_error(bent_, convert(bent_, square, {.tolerance = 0.1}), square), 0.075);
  const LowRankOperator printed =
      convert(bent_, square, {.tolerance = 0.1, .inverse_distance = true});
  EXPECT_GT(worst_error(bent_, printed, square), 0.2);
  EXPECT_EQ(printed.report().evidence, Evidence::measured);
  EXPECT_EQ(printed.report().tolerance_met, false);
}

TEST_F(Convert, OutsideTheBoxTheBoundGrowsWithTheDistance) {
  const Box box = skew_box(3, 4);
  for (const Form form : every_form) {
    const LowRankOperator converted = convert(bent_, box, {.tolerance = 0.3, .form = form});
    for (int i = 0; i < 50; ++i) {
      const Matrix point = test::plus(point_in({box.center, box.directions, 3}), 1,
                                      test::normal_matrix(dice_, 3, 4, 0.1));
      const double distance = converted.distance_from_domain(point);
      EXPECT_LE(distance, test::apart(point, point_in(box)));
      EXPECT_LE(test::apart(bent_(point), converted(point)),
                converted.report().error + converted.report().growth * distance);
    }
  }
  const Box segment{{1, 2}, {{1, 2, {2, 0}}}};
  EXPECT_NEAR(convert(bent_, segment, {.tolerance = 1}).distance_from_domain({1, 2, {5, 4}}), 5,
              1e-12);
}

TEST_F(Convert, TheQuadraticFormIsExactOnALinearProblemAndAveragedOnAnother) {
  const Operator op = gradient_step(
      least_squares(test::normal_matrix(dice_, 9, 5), test::normal_matrix(dice_, 9, 3), 0.1));
  const Box box = skew_box(5, 3);
  EXPECT_LT(
      worst_error(op, convert(op, box, {.tolerance = 1e-8, .form = Form::quadratic, .samples = 10}),
                  box),
      1e-8);
  const LowRankOperator bent =
      convert(bent_, skew_box(3, 4), {.tolerance = 0.3, .form = Form::quadratic});
  EXPECT_LT(bent.report().alpha.value_or(2), 1);
  EXPECT_TRUE(averagedness(bent.as_operator(), {3, 4}, 5).holds);
}

TEST_F(Convert, CoefficientsFollowTheFullIteratesAndBothBoundsHold) {
  const Matrix start = test::normal_matrix(dice_, 7, 6, 0.1);
  Box box = skew_box(7, 6);
  box.center = start;
  const Matrix fixed = solve(sensing_, start, {.tolerance = 1e-14}).solution;
  for (const Form form : every_form) {
    for (const Domain& domain : std::vector<Domain>{box, Trajectory{start, 30}}) {
      const LowRankOperator converted = convert(sensing_, domain, {.tolerance = 0.1, .form = form});
      Matrix full = start;
      Matrix original = start;
      for (int step = 0; step < 12; ++step) {
        full = converted(full);
        original = sensing_(original);
      }
      const SolveReport report = solve(converted, start, {.tolerance = 0, .max_iterations = 12});
      EXPECT_LT(test::apart(report.solution, full), 1e-6);
      EXPECT_NEAR(report.residual, test::apart(full, converted(full)), 1e-6);
      EXPECT_LE(test::apart(full, original),
                report.excursion.value_or(Excursion{}).drift_bound.value_or(0));
      EXPECT_LE(test::apart(full, fixed), report.distance_bound.value_or(0));
    }
  }
}

TEST_F(Convert, IteratesThatStayEndWithinTheBoundAndOthersAreWarnedOf) {
  const Operator op{.step = [](const Matrix& x) {
    return Matrix{1, 2, {std::cos(x(0, 1)) / 2, std::sin(x(0, 0)) / 2}};
  }};
  const LowRankOperator converted =
      convert(op, Box{{1, 2}, {{1, 2, {1, 0}}, {1, 2, {0, 1}}}}, {.tolerance = 0.2});
  EXPECT_TRUE(converted.report().contraction_estimated);
  const SolveReport inside = solve(converted, {1, 2}, {.max_iterations = 200});
  EXPECT_THAT(inside.warnings, testing::IsEmpty());
  EXPECT_LE(test::apart(inside.solution, solve(op, {1, 2}).solution),
            converted.report().fixed_point_bound.value_or(0));
  EXPECT_THAT(solve(converted, {1, 2, {4, 0}}, {.max_iterations = 200}).warnings,
              Contains(HasSubstr("left the domain at step 0, by up to 3,")));
}

TEST_F(Convert, EstimatesNoContractionFromAThinBoxAndStopsARunaway) {
  const Operator op = gradient_step(least_squares({2, 3, {1, 0, 0, 0, 1e-3, 0}}, {2, 1, {1, 50}}));
  const LowRankOperator converted =
      convert(op, Box{{3, 1}, {{3, 1, {1, 0, 0}}}, 2}, {.tolerance = 0.05});
  EXPECT_EQ(converted.report().original_contraction, std::nullopt);
  EXPECT_THROW(static_cast<void>(solve(converted, {3, 1})), DivergedError);
}

TEST_F(Convert, SurvivesItsFileAndKnowsItsProblem) {
  const test::Folder folder;
  const Box box = skew_box(7, 6);
  for (const Form form : every_form) {
    for (const int kind : {0, 1, 2}) {
      const LowRankOperator made =
          convert(sensing_, kind == 0 ? Domain(Trajectory{box.center, 10}) : box,
                  {.tolerance = 0.5,
                   .form = form,
                   .samples = kind == 1 ? std::optional(20) : std::nullopt});
      made.save(folder / "a");
      const LowRankOperator loaded = LowRankOperator::load(folder / "a", sensing_);
      loaded.save(folder / "b");
      EXPECT_EQ(folder.read("a"), folder.read("b"));
      const Matrix point = point_in(box);
      EXPECT_EQ(loaded(point), made(point));
    }
  }
  EXPECT_THAT(test::refusal([&] { static_cast<void>(LowRankOperator::load(folder / "a", bent_)); }),
              HasSubstr("another problem"));
}

TEST_F(Convert, ClaimsNoBoundOnceItsAssumptionIsRefuted) {
  const ConvertReport report =
      convert(bent_, skew_box(3, 4), {.tolerance = 0.05, .lipschitz = 0.1}).report();
  EXPECT_EQ(report.evidence, Evidence::measured);
  EXPECT_THAT(report.warnings, Contains(HasSubstr("Lipschitz")));
}

TEST_F(Convert, RefusesAHugeNetBeforeCallingTheOperator) {
  const Operator unused{.step = [](const Matrix&) -> Matrix { throw std::logic_error("called"); }};
  Box box{{5, 5}};
  for (int j = 0; j < 12; ++j) box.directions.push_back(test::normal_matrix(dice_, 5, 5));
  const auto problem = [&] {
    return test::refusal([&] { static_cast<void>(convert(unused, box, {.tolerance = 0.1})); });
  };
  EXPECT_THAT(problem(), AllOf(HasSubstr("about 10^"), HasSubstr("`samples")));
  box.directions[1] = box.directions[0];
  EXPECT_THAT(problem(), HasSubstr("dependent"));
}

}  // namespace
}  // namespace rankstream
