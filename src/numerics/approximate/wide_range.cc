#include "numerics/approximate/wide_range.h"

#include <vector>

#include "numerics/approximate/operations.h"

namespace rankstream::approximation {
namespace {

Interval two_to(double exponent) {
  constexpr double furthest = 1020;
  if (exponent > furthest) return {0x1p1020, unbounded};
  if (exponent < -furthest) return {0, 0x1p-1020};
  return std::ldexp(1.0, static_cast<int>(exponent));
}

// Exponents are whole numbers, and their sums are exact below this.
constexpr double largest_exponent = 1e15;

// A series times a power of 2.
struct Scaled {
  Series series;
  double exponent = 0;

  [[nodiscard]] Series over_two_to(double other) const { return two_to(exponent - other) * series; }
  [[nodiscard]] Series plain() const { return over_two_to(0); }

  [[nodiscard]] Scaled normalized() const {
    if (!(std::abs(exponent) < largest_exponent)) return {plain()};
    const double size = series[0].most();
    if (size == 0 || size == unbounded) return *this;
    const double shift = std::clamp(std::ilogb(size), -1000, 1000);
    return {two_to(-shift) * series, exponent + shift};
  }
};

Interval log_of_two() {
  static const Interval value = enclose(Elementary::log, 2);
  return value;
}

Scaled aligned(const Node& node, const Scaled& a, const Scaled& b) {
  const double common = std::max(a.exponent, b.exponent);
  return {series_of(node, a.over_two_to(common), b.over_two_to(common)), common};
}

Scaled exponential(Series u) {
  const double exponent =
      u[0].most() < largest_exponent ? std::floor(u[0].hi / log_of_two().lo) : 0;
  u[0] = u[0] - exponent * log_of_two();
  return {apply(Elementary::exp, u), exponent};
}

Scaled elementary(Elementary function, const Scaled& a) {
  if (function == Elementary::log) {
    Series logarithm = apply(function, a.series);
    logarithm[0] = logarithm[0] + a.exponent * log_of_two();
    return {logarithm};
  }
  const Series u = a.plain();
  if (function == Elementary::exp) return exponential(u);
  if ((function != Elementary::sinh && function != Elementary::cosh) || u[0].least() < 1)
    return {apply(function, u)};
  Scaled twice = aligned({function == Elementary::cosh ? Op::add : Op::subtract}, exponential(u),
                         exponential(Interval(-1) * u));
  --twice.exponent;
  return twice;
}

Scaled scaled_of(const Node& node, const Scaled& a, const Scaled& b) {
  switch (node.op) {
    case Op::add:
    case Op::subtract:
    case Op::max:
    case Op::abs: return aligned(node, a, b);
    case Op::multiply: return {a.series * b.series, a.exponent + b.exponent};
    case Op::divide: return {a.series / b.series, a.exponent - b.exponent};
    case Op::elementary: return elementary(node.function, a);
    case Op::times_log: return {a.series * elementary(Elementary::log, a).series, a.exponent};
    case Op::raise: {
      const Interval exponent = a.exponent * node.value;
      const double whole = std::floor(exponent.lo);
      return {power(2, exponent - whole) * raise(a.series, node.value), whole};
    }
    default: return {series_of(node, a.plain(), b.plain())};
  }
}

}  // namespace

Series in_wide_range(const Formula& formula, std::span<const Series> variables) {
  std::vector<Scaled> parts;
  parts.reserve(formula.size());
  for (const Node& node : formula) {
    Scaled part{{variables[0].size, node.value}};
    if (node.op == Op::variable) {
      part = {variables[node.a]};
    } else if (node.op != Op::constant) {
      part = scaled_of(node, parts[node.a], parts[node.b]);
    }
    parts.push_back(part.normalized());
  }
  return parts.back().plain();
}

}  // namespace rankstream::approximation
