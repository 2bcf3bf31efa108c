#include "numerics/approximate/series.h"

namespace rankstream::approximation {
namespace {

// Coefficient k of v, from v' = g u'.
Interval integrated(const Series& u, const Series& g, std::size_t k) {
  Interval sum = 0;
  for (std::size_t j = 1; j <= k; ++j) sum = sum + static_cast<double>(j) * u[j] * g[k - j];
  return sum / static_cast<double>(k);
}

// Where the value exists and a derivative may not, nothing is known of that derivative.
Series settled(Series v) {
  for (std::size_t k = 1; k < v.size; ++k) {
    if (!v[k].is_defined() || (k > 1 && !v[k - 1].is_finite())) v[k] = everything;
  }
  return v;
}

Series integral(Interval value, const Series& u, const Series& derivative) {
  Series v(u.size, value);
  for (std::size_t k = 1; k < v.size; ++k) v[k] = integrated(u, derivative, k);
  return settled(v);
}

// Two functions that are each other's derivative, up to `sign`.
Series coupled(Elementary first, Elementary second, double sign, bool want_first, const Series& u) {
  Series a(u.size, enclose(first, u[0]));
  Series b(u.size, enclose(second, u[0]));
  for (std::size_t k = 1; k < u.size; ++k) {
    a[k] = integrated(u, b, k);
    b[k] = sign * integrated(u, a, k);
  }
  return settled(want_first ? a : b);
}

// The exponential is its own derivative; the tangents' is 1 + sign v^2.
Series self_driven(Elementary function, double sign, const Series& u) {
  Series v(u.size, enclose(function, u[0]));
  Series g(u.size, 1 + sign * square(v[0]));
  for (std::size_t k = 1; k < u.size; ++k) {
    v[k] = integrated(u, sign == 0 ? v : g, k);
    g[k] = 0;
    for (std::size_t j = 0; j <= k && sign != 0; ++j) g[k] = g[k] + sign * v[j] * v[k - j];
  }
  return settled(v);
}

Series derivative_of(Elementary function, Series u) {
  --u.size;
  const Series one(u.size, 1);
  static const Interval erf_slope = 2 / power(pi(), 0.5);
  switch (function) {
    case Elementary::asin: return raise(one - raise(u, 2), -0.5);
    case Elementary::acos: return Interval(-1) * raise(one - raise(u, 2), -0.5);
    case Elementary::atan: return raise(one + raise(u, 2), -1);
    case Elementary::asinh: return raise(one + raise(u, 2), -0.5);
    case Elementary::acosh: return raise(raise(u, 2) - one, -0.5);
    case Elementary::atanh: return raise(one - raise(u, 2), -1);
    case Elementary::erf: return erf_slope * apply(Elementary::exp, Interval(-1) * raise(u, 2));
    case Elementary::erfc: return -erf_slope * apply(Elementary::exp, Interval(-1) * raise(u, 2));
    case Elementary::softplus:
      return Interval(0.5) * (one + apply(Elementary::tanh, Interval(0.5) * u));
    default: return raise(u, -1);
  }
}

}  // namespace

Series Series::shifted(std::size_t count) const {
  Series rest(size - count);
  for (std::size_t k = 0; k < rest.size; ++k) rest[k] = terms[k + count];
  return rest;
}

Series operator+(Series a, const Series& b) {
  a.size = std::min(a.size, b.size);
  for (std::size_t k = 0; k < a.size; ++k) a[k] = a[k] + b[k];
  return a;
}

Series operator*(Interval scale, Series a) {
  for (std::size_t k = 0; k < a.size; ++k) a[k] = scale * a[k];
  return a;
}

Series operator*(const Series& a, const Series& b) {
  Series v(std::min(a.size, b.size));
  for (std::size_t k = 0; k < v.size; ++k) {
    for (std::size_t j = 0; j <= k; ++j) v[k] = v[k] + a[j] * b[k - j];
  }
  return v;
}

Series operator/(const Series& a, const Series& b) {
  Series v(std::min(a.size, b.size));
  for (std::size_t k = 0; k < v.size; ++k) {
    Interval rest = a[k];
    for (std::size_t j = 1; j <= k; ++j) rest = rest - b[j] * v[k - j];
    v[k] = rest / b[0];
  }
  return settled(v);
}

Series apply(Elementary function, const Series& u) {
  if (u.size == 1) return {1, enclose(function, u[0])};
  switch (function) {
    case Elementary::exp: return self_driven(function, 0, u);
    case Elementary::tan: return self_driven(function, 1, u);
    case Elementary::tanh: return self_driven(function, -1, u);
    case Elementary::sin:
    case Elementary::cos:
      return coupled(Elementary::sin, Elementary::cos, -1, function == Elementary::sin, u);
    case Elementary::sinh:
    case Elementary::cosh:
      return coupled(Elementary::sinh, Elementary::cosh, 1, function == Elementary::sinh, u);
    default: return integral(enclose(function, u[0]), u, derivative_of(function, u));
  }
}

Series compose(const Series& outer, Series u) {
  u[0] = 0;
  Series v(u.size, outer[0]);
  Series raised = u;
  for (std::size_t k = 1; k < u.size; ++k) {
    // At a root's zero the inner slope may vanish too, and 0 times infinity settles nothing.
    const Interval term = outer[k].is_finite() ? outer[k] : undefined;
    for (std::size_t j = k; j < u.size; ++j)
      v[j] = v[j] + term * (k == 2 && j == 2 ? square(u[1]) : raised[j]);
    raised = raised * u;
  }
  return settled(v);
}

Series raise(const Series& u, Interval exponent) {
  Series outer(u.size, power(u[0], exponent));
  Interval choices = 1;
  for (std::size_t k = 1; k < u.size; ++k) {
    const auto order = static_cast<double>(k);
    choices = choices * (exponent - (order - 1)) / order;
    outer[k] = choices.is(0) ? 0 : choices * power(u[0], exponent - order, true);
  }
  return compose(outer, u);
}

Series times_log(const Series& u) {
  if (u[0].lo != 0) return u * apply(Elementary::log, u);
  // It falls from 0 to -1/e at 1/e, and then rises.
  const Interval end = u[0].hi == 0 ? 0 : u[0].hi * enclose(Elementary::log, u[0].hi);
  Series v(u.size, {u[0].hi < 0.36 ? end.lo : -0.368, std::max(end.hi, 0.0)});
  for (std::size_t k = 1; k < u.size; ++k) v[k] = everything;
  return v;
}

// A box may end at the kink, and one branch then holds on all of it. A point on the kink has both.
Series larger(const Series& a, const Series& b) {
  if (!a[0].is_defined() || !b[0].is_defined()) return {std::min(a.size, b.size), undefined};
  const bool tied = a[0].is(b[0].lo) && b[0].is(a[0].lo);
  Series v(std::min(a.size, b.size));
  if (!tied && a[0].lo >= b[0].hi) return v + a;
  if (!tied && b[0].lo >= a[0].hi) return v + b;
  v.terms.fill(everything);
  v[0] = {std::max(a[0].lo, b[0].lo), std::max(a[0].hi, b[0].hi)};
  v[1] = hull(a[1], b[1]);
  return v;
}

Series absolute(const Series& u) {
  Series v = larger(u, Interval(-1) * u);
  v[0] = magnitude(u[0]);
  return v;
}

Series stepwise(std::size_t size, Interval values) {
  Series v(size, values);
  for (std::size_t k = 1; k < size && !values.is(values.lo); ++k) v[k] = everything;
  return v;
}

}  // namespace rankstream::approximation
