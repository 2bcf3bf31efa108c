#include "numerics/approximate/elementary.h"

#if __has_include(<flint/arb.h>)
#include <flint/arb.h>
#include <flint/arb_hypgeom.h>
#else
#include <arb.h>
#include <arb_hypgeom.h>
#endif

#include <array>
#include <numbers>

#include "core/immovable.h"

namespace rankstream::approximation {
namespace {

constexpr int bits = 64;

class Ball : Immovable {
 public:
  explicit Ball(double value = 0) {
    arb_init(&ball_);
    arb_set_d(&ball_, value);
  }
  ~Ball() { arb_clear(&ball_); }

  arb_ptr get() { return &ball_; }

  [[nodiscard]] Interval ends() const {
    if (arb_is_finite(&ball_) == 0) return everything;
    arf_struct end;
    arf_init(&end);
    arb_get_lbound_arf(&end, &ball_, bits);
    const double lower = arf_get_d(&end, ARF_RND_FLOOR);
    arb_get_ubound_arf(&end, &ball_, bits);
    const double upper = arf_get_d(&end, ARF_RND_CEIL);
    arf_clear(&end);
    // Arb's conversion does not honour the direction among denormal numbers.
    const auto clear_of_denormals = [&](double value, double side) {
      if (std::abs(value) >= rounding::tiny || arb_is_zero(&ball_) != 0) return value;
      return (side > 0 ? arb_is_nonpositive(&ball_) : arb_is_nonnegative(&ball_)) != 0
                 ? 0
                 : side * rounding::tiny;
    };
    constexpr double largest = std::numeric_limits<double>::max();
    return {std::min(clear_of_denormals(lower, -1), largest),
            std::max(clear_of_denormals(upper, 1), -largest)};
  }

 private:
  arb_struct ball_{};
};

void arb_softplus(arb_t out, const arb_t x, slong precision) {
  arb_exp(out, x, precision);
  arb_log1p(out, out, precision);
}

struct Recipe {
  void (*exact)(arb_t, const arb_t, slong);
  double (*quick)(double);
  Interval domain = everything;
  Interval range = everything;
};

const Recipe& recipe(Elementary function) {
  constexpr double nearly_one = 1 - 0x1p-53;
  constexpr Interval unit{-1, 1};
  constexpr Interval positive{0, unbounded};
  static constexpr std::array<Recipe, 17> all{{
      {arb_exp, [](double x) { return std::exp(x); }, everything, positive},
      {arb_log,
       [](double x) { return std::log(x); },
       {std::numeric_limits<double>::denorm_min(), unbounded}},
      {arb_sin, [](double x) { return std::sin(x); }, everything, unit},
      {arb_cos, [](double x) { return std::cos(x); }, everything, unit},
      {arb_tan, [](double x) { return std::tan(x); }},
      {arb_asin, [](double x) { return std::asin(x); }, unit},
      {arb_acos, [](double x) { return std::acos(x); }, unit, positive},
      {arb_atan,
       [](double x) { return std::atan(x); },
       everything,
       {-1.5707963267948968, 1.5707963267948968}},
      {arb_sinh, [](double x) { return std::sinh(x); }},
      {arb_cosh, [](double x) { return std::cosh(x); }, everything, {1, unbounded}},
      {arb_tanh, [](double x) { return std::tanh(x); }, everything, unit},
      {arb_asinh, [](double x) { return std::asinh(x); }},
      {arb_acosh, [](double x) { return std::acosh(x); }, {1, unbounded}, positive},
      {arb_atanh, [](double x) { return std::atanh(x); }, {-nearly_one, nearly_one}},
      {arb_hypgeom_erf, [](double x) { return std::erf(x); }, everything, unit},
      {arb_hypgeom_erfc, [](double x) { return std::erfc(x); }, everything, {0, 2}},
      {arb_softplus, [](double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); },
       everything, positive},
  }};
  return all[static_cast<std::size_t>(function)];
}

Interval at_point(const Recipe& function, double x) {
  if (std::isinf(x)) return function.range;
  Ball out;
  function.exact(out.get(), Ball(x).get(), bits);
  return tighter(out.ends(), function.range);
}

// Whether x may hold phase + 2 pi k, or with `half` phase + pi k, for a phase in turns.
bool may_reach(Interval x, double phase, bool half = false) {
  const Interval turns = (x / (2 * pi()) - phase) * (half ? 2 : 1);
  return std::ceil(turns.lo) <= turns.hi;
}

Interval whole_power(Interval base, double exponent) {
  Interval result = 1;
  for (; exponent > 0; exponent = std::floor(exponent / 2), base = square(base)) {
    if (std::fmod(exponent, 2) == 1) result = result * base;
  }
  return result;
}

Interval power_at(double base, double exponent) {
  if (base == 0 || std::isinf(base)) {
    if (exponent == 0) return 1;
    return (base == 0) == (exponent > 0) ? Interval(0)
                                         : Interval(std::numeric_limits<double>::max(), unbounded);
  }
  Ball out;
  arb_pow(out.get(), Ball(base).get(), Ball(exponent).get(), bits);
  return tighter(out.ends(), {0, unbounded});
}

}  // namespace

Interval pi() { return {std::numbers::pi, rounding::up(std::numbers::pi, 1)}; }

Interval enclose(Elementary function, Interval x) {
  const Recipe& known = recipe(function);
  if (!known.domain.has(x.lo) || !known.domain.has(x.hi)) return undefined;
  if (function == Elementary::cosh) x = magnitude(x);
  if (function == Elementary::tan && may_reach(x, 0.25, true)) return undefined;
  const Interval first = at_point(known, x.lo);
  if (x.lo == x.hi) return first;
  const Interval last = at_point(known, x.hi);
  if (function == Elementary::acos || function == Elementary::erfc) return {last.lo, first.hi};
  if (function != Elementary::sin && function != Elementary::cos) return {first.lo, last.hi};
  const double crest = function == Elementary::sin ? 0.25 : 0;
  const Interval ends = hull(first, last);
  return {may_reach(x, crest + 0.5) ? -1 : ends.lo, may_reach(x, crest) ? 1 : ends.hi};
}

double estimate(Elementary function, double x) { return recipe(function).quick(x); }

Interval power(Interval base, Interval exponent, bool one_sided) {
  if (!base.is_defined() || !exponent.is_finite()) return undefined;
  const double whole = std::abs(exponent.lo);
  if (exponent.is(std::floor(exponent.lo))) {
    const Interval raised =
        std::fmod(whole, 2) == 0
            ? whole_power(magnitude(base), whole)
            : hull(whole_power(base.lo == -unbounded ? everything : base.lo, whole),
                   whole_power(base.hi == unbounded ? everything : base.hi, whole));
    return exponent.lo < 0 ? 1 / raised : raised;
  }
  if (base.lo < 0 || (base.lo == 0 && exponent.lo <= 0 && !one_sided)) return undefined;
  Interval range = hull(power_at(base.lo, exponent.lo), power_at(base.hi, exponent.lo));
  if (exponent.hi > exponent.lo)
    range = hull(range, hull(power_at(base.lo, exponent.hi), power_at(base.hi, exponent.hi)));
  return range;
}

}  // namespace rankstream::approximation
