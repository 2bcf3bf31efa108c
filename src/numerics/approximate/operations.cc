#include "numerics/approximate/operations.h"

namespace rankstream::approximation {
namespace {

double stair(Op op, double x) {
  if (op == Op::floor || std::isnan(x)) return std::floor(x);
  if (x == 0) return 0;
  if (x > 0) return 1;
  return op == Op::sign ? -1 : 0;
}

// Of a quantity that may be 0.
Interval reciprocal(Interval a, Interval everywhere) {
  const Interval side = a.is(0) ? everywhere : a;
  if (side.is(0)) return undefined;
  const bool one_sign = side.lo >= 0 || side.hi <= 0;
  if (!one_sign) return everything;
  const Interval sizes(a.is(0) ? std::numeric_limits<double>::max() : (1 / Interval(a.most())).lo,
                       unbounded);
  return side.lo >= 0 ? sizes : -sizes;
}

// The function rises to an infinite limit at each end of `closed`, or at the finite one.
Interval rising_to_poles(Elementary function, Interval a, Interval closed) {
  if (!closed.has(a.lo) || !closed.has(a.hi)) return undefined;
  const auto inside = [&](double x) {
    return enclose(function, std::clamp(x, std::nextafter(closed.lo, closed.hi),
                                        std::nextafter(closed.hi, closed.lo)));
  };
  return {a.lo == closed.lo ? -unbounded : inside(a.lo).lo,
          a.hi == closed.hi ? unbounded : inside(a.hi).hi};
}

}  // namespace

Series series_of(const Node& node, const Series& a, const Series& b) {
  switch (node.op) {
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return a * b;
    case Op::divide: return a / b;
    case Op::raise: return raise(a, node.value);
    case Op::elementary: return apply(node.function, a);
    case Op::times_log: return times_log(a);
    case Op::abs: return absolute(a);
    case Op::max: return larger(a, b);
    default: break;
  }
  Series stairs = stepwise(a.size, {stair(node.op, a[0].lo), stair(node.op, a[0].hi)});
  // A single point on the edge of a stair has no derivative either.
  const bool edge = a[0].is(node.op == Op::floor ? std::floor(a[0].lo) : 0);
  for (std::size_t k = 1; k < a.size && edge; ++k) stairs[k] = everything;
  return stairs;
}

double value_of(const Node& node, double a, double b) {
  switch (node.op) {
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return a * b;
    case Op::divide: return a / b;
    case Op::raise: return node.value.is(2) ? a * a : std::pow(a, node.value.middle());
    case Op::elementary: return estimate(node.function, a);
    case Op::times_log: return a == 0 ? 0 : a * std::log(a);
    case Op::abs: return std::abs(a);
    case Op::max: return std::isnan(b) ? b : std::max(a, b);
    default: return stair(node.op, a);
  }
}

Interval fold_constants(const Node& node, Interval a, Interval b) {
  return series_of(node, {1, a}, {1, b})[0];
}

bool may_have_pole(const Node& node) {
  if (node.op == Op::elementary)
    return node.function == Elementary::log || node.function == Elementary::atanh;
  return node.op == Op::divide || (node.op == Op::raise && node.value.hi < 0);
}

Interval at_pole(const Node& node, Interval a, Interval b, Interval everywhere) {
  if (!may_have_pole(node) || !a.is_defined() || !b.is_defined()) return undefined;
  if (node.op == Op::divide) return a.has(0) && b.is(0) ? undefined : a * reciprocal(b, everywhere);
  if (node.op == Op::raise) {
    const Interval raised = power(a, -node.value);
    return raised.is_defined() ? reciprocal(raised, power(everywhere, -node.value)) : undefined;
  }
  return rising_to_poles(
      node.function, a,
      node.function == Elementary::log ? Interval(0, unbounded) : Interval(-1, 1));
}

}  // namespace rankstream::approximation
