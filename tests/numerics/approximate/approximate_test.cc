#include <cmath>

#include "numerics/approximate/corridor.h"
#include "numerics/approximate/formula_function.h"
#include "numerics/approximate/lower_bound.h"
#include "support/support.h"

namespace rankstream {
namespace {

using testing::HasSubstr;

// A line within e of x^2 spans at most sqrt(8 e), and such lines join up.
TEST(Approximate, FindsTheKnownOptimumForAParabola) {
  for (const std::size_t pieces : {1, 2, 7, 40}) {
    const double least = std::pow(3.0 / static_cast<double>(pieces), 2) / 8;
    EXPECT_EQ(approximate("x^2", {{"x", -1, 2}}, {.claim = {1.002 * least}}).pieces, pieces);
    EXPECT_EQ(approximate("x^2", {{"x", -1, 2}}, {.claim = {0.998 * least}}).pieces, pieces + 1);
    EXPECT_NEAR(approximate("x^2", {{"x", -1, 2}}, {.pieces = pieces}).error / least, 1.001, 0.001);
  }
}

// Each of n pieces then spans sqrt(8 e), or half as much room from one side.
TEST(Approximate, ProvesTheKnownLowerBoundForAParabola) {
  for (const std::size_t pieces : {1, 2, 7, 40, 300}) {
    const double least = std::pow(3.0 / static_cast<double>(pieces), 2) / 8;
    const auto bound = [](const Claim& claim) {
      return approximate("x^2", {{"x", -1, 2}}, {.claim = claim}).pieces_lower_bound;
    };
    EXPECT_EQ(bound({(1 + 1e-12) * least}), pieces);
    EXPECT_EQ(bound({0.998 * least}), pieces + 1);
    EXPECT_EQ(bound({.tolerance = (2 + 1e-12) * least, .side = Side::above}), pieces);
    EXPECT_EQ(bound({.tolerance = 1.996 * least, .side = Side::below}), pieces + 1);
  }
}

// The planted polyline is within the tolerance, and the noise only just.
TEST(Approximate, NeverBoundsThePiecesAboveAPlantedPolylines) {
  test::Dice dice(11);
  std::size_t sharp = 0;
  for (int trial = 0; trial < 60; ++trial) {
    const std::size_t kinks = 1 + dice.below(12);
    std::string formula = fmt::format("0.00999*sin({}*x)", 20 + 200 * dice.uniform());
    for (std::size_t k = 0; k < kinks; ++k)
      formula += fmt::format(" + {}*abs(x - {})", 3 * dice.normal(), dice.uniform());
    const ApproximateReport report = approximate(formula, {{"x", 0, 1}}, {.claim = {0.01}});
    ASSERT_LE(report.pieces_lower_bound, kinks + 1) << formula;
    ASSERT_LE(report.pieces_lower_bound, report.pieces) << formula;
    sharp += report.pieces_lower_bound == report.pieces ? 1 : 0;
  }
  EXPECT_GE(sharp, 55);
}

TEST(Approximate, AMisleadingCurveOnlyWeakensTheLowerBound) {
  using namespace approximation;
  const Claim claim{0.01};
  Monitor monitor(ProgressCallback{});
  Specification task{claim, monitor, {{"x", 0, 6}}};
  task.function =
      std::make_unique<FormulaFunction>(parse_formula("sin(9*x)", task.domain), task.domain);
  const Curve wavy = sample_curve(task, {0.01});
  EXPECT_GT(least_pieces(task, wavy, 0.01), 80);
  task.function =
      std::make_unique<FormulaFunction>(parse_formula("abs(x-2)", task.domain), task.domain);
  EXPECT_LE(least_pieces(task, wavy, 0.01), 2);
}

TEST(Corridor, PassesEveryGateAndNeedsNoMorePiecesThanAPlantedPath) {
  test::Dice dice(3);
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<approximation::Gate> gates;
    std::size_t planted = 1;
    double y = 0;
    double slope = 0;
    for (int i = 0; i < 60; ++i, y += slope) {
      gates.push_back({static_cast<double>(i), y - dice.uniform(), y + dice.uniform()});
      if (dice.below(6) > 0) continue;
      slope = 2 * dice.normal();
      ++planted;
    }
    const auto path = approximation::fewest_pieces(gates, planted);
    ASSERT_TRUE(path);
    for (const auto& [x, low, high] : gates)
      ASSERT_NEAR(static_cast<double>(path->at(x)), (low + high) / 2, (high - low) / 2 + 1e-9);
  }
}

TEST(Approximate, ACallableIsConditionalOnlyWithItsLipschitzConstant) {
  const Function tent = [](std::span<const double> x) {
    return std::max(0.0, 0.02 - 5000 * std::abs(x[0] - 0.31234));
  };
  const auto sure =
      approximate(tent, {{"x", 0, 1}}, {.claim = {.tolerance = 0.01, .lipschitz = 5000}});
  EXPECT_EQ(sure.evidence, Evidence::conditional);
  EXPECT_EQ(sure.tolerance_met, true);
  const double peak = 0.31234;
  EXPECT_NEAR(predict(sure.network, Dataset({&peak, 1, 1})).values[0], 0.02, sure.error);
  const Function wave = [](std::span<const double> x) { return std::sin(x[0]); };
  const auto seen = approximate(wave, {{"x", 0, 6}}, {.claim = {0.01}});
  EXPECT_EQ(seen.evidence, Evidence::measured);
  EXPECT_EQ(verify(seen.network, "sin(x)", {{"x", 0, 6}}, {0.01}).tolerance_met, true);
}

TEST(Approximate, EveryMethodPassesAFreshVerification) {
  const std::vector<Variable> plane{{"x", 0, 1}, {"y", -1, 0.5}};
  const auto fitted =
      approximate("x*y", plane, {.claim = {.tolerance = 0.05, .precision = Precision::float32}});
  EXPECT_EQ(verify(fitted.network, "x*y", {plane[1], plane[0]}, {0.05}).tolerance_met, true);
  for (const Method method : {Method::optimal, Method::uniform, Method::boxes}) {
    const auto made = approximate(
        "exp(x)", {plane[0]}, {.claim = {.tolerance = 0.05, .norm = Norm::l1}, .method = method});
    EXPECT_EQ(made.tolerance_met, true);
    EXPECT_LE(verify(made.network, "exp(x)", {plane[0]}, {.norm = Norm::l1, .max_boxes = 3000})
                  .lower_bound,
              made.error);
  }
}

TEST(Approximate, NamesThePlaceOfAFault) {
  const auto problem = [](const char* formula, double lower, bool relative = false) {
    return test::refusal([&] {
      static_cast<void>(approximate(formula, {{"x", lower, 2}},
                                    {.claim = {.tolerance = 0.01, .relative = relative}}));
    });
  };
  EXPECT_THAT(problem("1/(x-0.3)", 0), HasSubstr("At x = 0.3 the formula is undefined"));
  EXPECT_THAT(problem("log(x)", -1), HasSubstr("At x = -1 "));
  EXPECT_THAT(problem("x + step(x-0.7)", 0), HasSubstr("At x = 0.7 the formula jumps by 1"));
  EXPECT_THAT(problem("abs(x)/x", -2), HasSubstr("jumps by 2"));
  EXPECT_THAT(problem("relu(x)/x^2", -2), HasSubstr("At x = 0 "));
  EXPECT_THAT(problem("log(x)", 1, true), HasSubstr("At x = 1 the formula is 0"));
  EXPECT_EQ(problem("x*step(x)", -1), "");
}

TEST(Approximate, TakesOnlyNamesThatAModelFileCanHold) {
  const auto problem = [](const char* name) {
    return test::refusal([&] {
      static_cast<void>(approximate("1", {{name, 0, 1}}, {.claim = {0.01}}));
    });
  };
  EXPECT_EQ(problem("\xC3\xA9"), "");
  EXPECT_THAT(problem("\xE9"), HasSubstr("Name 1 of `domain` is not UTF-8"));
  const Matrix a{.rows = 1, .columns = 2, .values = {0, 0}};
  const Matrix b{.rows = 1, .columns = 2, .values = {1, 1}};
  EXPECT_THAT(test::refusal([&] {
                static_cast<void>(separate(a, b, {.names = {"x", "y\xC3"}}));
              }),
              HasSubstr("Name 2 of the coordinates is not UTF-8"));
}

TEST(Circuit, NamesTheLineOfAFault) {
  for (const auto& [gates, words] : std::vector<std::pair<std::string, std::string>>{
           {"z = AND(a, w)\n", "line 3: 'w' is never defined"},
           {"z = AND(a, w)\nw = NOT(z)\n", "depends on itself"},
           {"z = DFF(a)\n", "flip-flop"},
           {"INPUT(\xE9)\nz = NOT(a)\n", "Name 2 of the inputs is not UTF-8"},
           {"z = NOT(a)\nz = BUF(a)\n", "line 4: 'z' is defined twice"}}) {
    const std::string text = "INPUT(a)\nOUTPUT(z)\n" + gates;
    EXPECT_THAT(test::refusal([&] { static_cast<void>(circuit_from_netlist(text)); }),
                HasSubstr(words));
  }
  EXPECT_EQ(circuit_from_netlist(
                "INPUT(a)\nINPUT(b)\nOUTPUT(z)\nOUTPUT(a)\nn = NOR(a, b)\nz = XNOR(n, a, b, b)\n")
                .error,
            0);
}

}  // namespace
}  // namespace rankstream
