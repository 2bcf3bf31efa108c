#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

/// Functions into networks, with proofs.
namespace rankstream::approximation {

inline constexpr double unbounded = std::numeric_limits<double>::infinity();

/// Holds every value that a quantity may take. NaN ends mean that it may be undefined.
///
/// Ends move outward only if an operation was inexact, which error-free transformations reveal. So
/// 1 - x^2 on [-1, 1] stays at or above 0, as its square root needs, where a ball would dip below.
struct Interval {
  constexpr Interval(double point = 0) : lo(point), hi(point) {}
  constexpr Interval(double lower, double upper) : lo(lower), hi(upper) {}

  [[nodiscard]] bool is_defined() const { return lo <= hi; }
  [[nodiscard]] bool is_finite() const { return std::isfinite(lo) && std::isfinite(hi); }
  [[nodiscard]] bool is(double point) const { return lo == point && hi == point; }
  [[nodiscard]] bool has(double point) const { return lo <= point && point <= hi; }
  [[nodiscard]] double width() const { return hi - lo; }
  /// It equals the lower end only if no double lies between the two.
  [[nodiscard]] double middle() const {
    const double half = lo / 2 + hi / 2;
    return half > lo && half < hi ? half : lo;
  }
  /// The largest and the least size of its values.
  [[nodiscard]] double most() const { return is_defined() ? std::max(-lo, hi) + 0.0 : unbounded; }
  [[nodiscard]] double least() const { return is_defined() ? std::max({lo, -hi, 0.0}) : 0; }

  double lo;
  double hi;
};

inline constexpr Interval everything{-unbounded, unbounded};
inline constexpr Interval undefined{std::numeric_limits<double>::quiet_NaN()};

namespace rounding {

/// A double at or above `near` + `rest`, where `rest` is the error of `near` or has its sign.
inline double up(double near, double rest) {
  if (near == -unbounded) return std::numeric_limits<double>::lowest();
  if (rest <= 0 || near == unbounded) return near;
  if (near == 0) return std::numeric_limits<double>::denorm_min();
  return std::bit_cast<double>(std::bit_cast<std::int64_t>(near) + (near > 0 ? 1 : -1));
}

/// Below this the error of a product may itself underflow, so it is taken to be there.
inline constexpr double tiny = 1e-290;

inline double sum_up(double a, double b) {
  const double sum = a + b;
  const double part = sum - a;
  return std::isnan(sum) ? sum : up(sum, (a - (sum - part)) + (b - part));
}

inline double product_up(double a, double b) {
  if (a == 0 || b == 0) return 0;
  const double product = a * b;
  if (std::abs(product) < tiny) return (a > 0) == (b > 0) ? tiny : 0;
  return up(product, std::fma(a, b, -product));
}

/// For b above 0.
inline double quotient_up(double a, double b) {
  if (a == 0) return 0;
  const double quotient = a / b;
  if (std::isnan(quotient)) return a > 0 ? unbounded : 0;
  if (std::abs(quotient) < tiny) return a > 0 ? tiny : 0;
  return up(quotient, std::abs(a) < tiny ? 1 : -std::fma(quotient, b, -a));
}

}  // namespace rounding

inline Interval operator-(Interval a) { return {-a.hi, -a.lo}; }

inline Interval operator+(Interval a, Interval b) {
  return {-rounding::sum_up(-a.lo, -b.lo), rounding::sum_up(a.hi, b.hi)};
}

inline Interval operator-(Interval a, Interval b) { return a + -b; }

inline Interval operator*(Interval a, Interval b) {
  using rounding::product_up;
  if (!a.is_defined() || !b.is_defined()) return undefined;
  if (a.hi <= 0) {
    a = -a;
    b = -b;
  }
  if (a.lo >= 0)
    return {-product_up(-b.lo, b.lo < 0 ? a.hi : a.lo), product_up(b.hi, b.hi > 0 ? a.hi : a.lo)};
  return {-std::max(product_up(-a.lo, b.hi), product_up(-a.hi, b.lo)),
          std::max(product_up(a.lo, b.lo), product_up(a.hi, b.hi))};
}

inline Interval operator/(Interval a, Interval b) {
  if (!a.is_defined() || b.least() == 0) return undefined;
  if (b.hi < 0) {
    a = -a;
    b = -b;
  }
  return {-rounding::quotient_up(-a.lo, a.lo < 0 ? b.lo : b.hi),
          rounding::quotient_up(a.hi, a.hi > 0 ? b.lo : b.hi)};
}

inline Interval hull(Interval a, Interval b) {
  return a.is_defined() && b.is_defined() ? Interval(std::min(a.lo, b.lo), std::max(a.hi, b.hi))
                                          : undefined;
}

/// Of two enclosures of one quantity. One that is defined shows that the quantity is.
inline Interval tighter(Interval a, Interval b) {
  return {std::fmax(a.lo, b.lo), std::fmin(a.hi, b.hi)};
}

inline Interval magnitude(Interval a) {
  return a.is_defined() ? Interval(a.least(), a.most()) : undefined;
}

inline Interval square(Interval a) { return magnitude(a) * magnitude(a); }

}  // namespace rankstream::approximation
