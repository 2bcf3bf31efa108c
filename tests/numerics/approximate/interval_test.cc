#include <cmath>
#include <numbers>

#include "numerics/approximate/formula_function.h"
#include "support/support.h"

namespace rankstream::approximation {
namespace {

using Wide = long double;

bool holds(Interval range, Wide value) { return range.lo <= value && value <= range.hi; }

TEST(Interval, ArithmeticHoldsTheResultInWiderPrecision) {
  test::Dice dice(1);
  const auto draw = [&] {
    const double size =
        std::exp(dice.below(4) == 0 ? 700 * (2 * dice.uniform() - 1) : dice.normal());
    return hull(dice.below(8) == 0 ? 0 : size * dice.normal(), size * dice.normal());
  };
  for (int i = 0; i < 20000; ++i) {
    const Interval a = draw();
    const Interval b = draw();
    for (const Wide x : {a.lo, a.hi}) {
      for (const Wide y : {b.lo, b.hi}) {
        ASSERT_TRUE(holds(a + b, x + y) && holds(a - b, x - y) && holds(a * b, x * y) &&
                    holds(square(a), x * x));
        ASSERT_TRUE(b.has(0) ? !(a / b).is_defined() : holds(a / b, x / y));
      }
    }
  }
  EXPECT_TRUE((1 - square(Interval(1))).is(0));
  EXPECT_FALSE((Interval(1) / 3).is(1.0 / 3));
}

// Central differences in long doubles give the derivatives to about eight digits.
TEST(Formula, EnclosesEachFunctionAndTwoOfItsDerivatives) {
  const std::vector<std::pair<const char*, Wide (*)(Wide)>> cases{
      {"exp(-3*x^2)", [](Wide x) { return std::exp(-3 * x * x); }},
      {"sin(20*x)*cos(9*x)", [](Wide x) { return std::sin(20 * x) * std::cos(9 * x); }},
      {"tan(x) - atan(3*x)", [](Wide x) { return std::tan(x) - std::atan(3 * x); }},
      {"asin(x) + 2*acos(x) + atanh(x)",
       [](Wide x) { return std::asin(x) + 2 * std::acos(x) + std::atanh(x); }},
      {"sinh(x)/cosh(2*x) + tanh(x)",
       [](Wide x) { return std::sinh(x) / std::cosh(2 * x) + std::tanh(x); }},
      {"asinh(4*x) + acosh(x+2)", [](Wide x) { return std::asinh(4 * x) + std::acosh(x + 2); }},
      {"erf(x) + softplus(5*x)", [](Wide x) { return std::erf(x) + std::log1p(std::exp(5 * x)); }},
      {"(x+1)^x + log2(x+1) + (x-2)^-3",
       [](Wide x) { return std::pow(x + 1, x) + std::log2(x + 1) + std::pow(x - 2, -3); }},
      {"sqrt(1-x*x) - x^3", [](Wide x) { return std::sqrt(1 - x * x) - x * x * x; }},
      {"silu(x) + gelu(x)",
       [](Wide x) {
         return x / (1 + std::exp(-x)) + x * std::erfc(-x / std::numbers::sqrt2_v<Wide>) / 2;
       }},
      {"min(abs(x), 0.5, 1-x) + floor(3*x)",
       [](Wide x) {
         return std::min({std::abs(x), 0.5L, 1 - x}) + std::floor(3 * x);
       }},
      {"sin(2*x)/x", [](Wide x) { return std::sin(2 * x) / x; }}};
  test::Dice dice(2);
  const std::vector<Variable> domain{{"x", -1, 1}};
  for (const auto& [text, f] : cases) {
    FormulaFunction formula(parse_formula(text, domain), domain);
    formula.remove_singularity({1, {0}});
    for (int i = 0; i < 200; ++i) {
      const double x = 1.6 * dice.uniform() - 0.8;
      const double reach = 1e-4 + 0.15 * std::pow(dice.uniform(), 4);
      const Jet jet =
          formula.enclose({1, {Interval(x - reach * (0.3 + dice.uniform() / 2), x + reach)}}, 2);
      constexpr Wide h = 1e-5L;
      const Interval slack(-1e-4, 1e-4);
      ASSERT_TRUE(holds(jet.value, f(x))) << text << " at " << x;
      ASSERT_TRUE(holds(jet.slope[0] + slack, (f(x + h) - f(x - h)) / (2 * h)))
          << text << " at " << x;
      ASSERT_TRUE(holds(jet.bend[0] + slack, (f(x + h) - 2 * f(x) + f(x - h)) / (h * h)))
          << text << " at " << x;
      ASSERT_LT(formula.enclose({1, {Interval(x)}}, 1).value.width(), 1e-12) << text;
    }
  }
}

TEST(Formula, BindsAsMathematicsDoes) {
  for (const auto& [text, value] :
       std::vector<std::pair<const char*, double>>{{"2^3^2", 512},
                                                   {"-2^2", -4},
                                                   {"2**-1", 0.5},
                                                   {"8/4/2 - 1 - 1", -1},
                                                   {"1e1+.5", 10.5},
                                                   {"step(0) + 2*sign(-3)", -2}}) {
    EXPECT_TRUE(parse_formula(text, {}).back().value.is(value)) << text;
  }
}

TEST(Formula, PointsAtWhatIsWrong) {
  for (const auto& [text, words] : std::vector<std::pair<std::string, std::string>>{
           {"1 + sinhh(x)", "The nearest is sinh.\n  1 + sinhh(x)\n      ^"},
           {"2x", "character 2: an operator is missing"},
           {"(x", "closing bracket"},
           {"x + ", "character 4"},
           {"y", "not a variable"},
           {"max(x)", "second argument"},
           {"1.2.3", "not a number"},
           {std::string(200, '('), "limit of 100"},
           {std::string(10001, '1'), "limit of 10000"}}) {
    const std::string& formula = text;
    EXPECT_THAT(test::refusal([&] {
                  static_cast<void>(parse_formula(formula, {{"x", 0, 1}}));
                }),
                testing::HasSubstr(words));
  }
}

}  // namespace
}  // namespace rankstream::approximation
