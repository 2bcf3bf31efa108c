#pragma once

#include <array>
#include <cstddef>

#include "numerics/approximate/elementary.h"

namespace rankstream::approximation {

/// Taylor coefficients along a line, each enclosed over all the points of a box. Past a kink the
/// first holds every one-sided slope and later ones are `everything`; past a jump the first is too.
struct Series {
  static constexpr std::size_t longest = 8;

  Series() = default;
  explicit Series(std::size_t length) : size(length) {}
  Series(std::size_t length, Interval value, Interval slope = 0)
      : size(length), terms{value, slope} {}

  Interval& operator[](std::size_t k) { return terms[k]; }
  Interval operator[](std::size_t k) const { return terms[k]; }
  /// Without its first `count` coefficients: the series of f / (x - z)^count, if f has that zero at
  /// a point z of the box.
  [[nodiscard]] Series shifted(std::size_t count) const;

  std::size_t size = 0;
  std::array<Interval, longest> terms = {};
};

// A result is as long as the shorter operand.
[[nodiscard]] Series operator+(Series a, const Series& b);
[[nodiscard]] Series operator*(Interval scale, Series a);
[[nodiscard]] inline Series operator-(const Series& a, const Series& b) {
  return a + Interval(-1) * b;
}
[[nodiscard]] Series operator*(const Series& a, const Series& b);
[[nodiscard]] Series operator/(const Series& a, const Series& b);

/// The sum of outer[k] (u - u[0])^k: a function of u, from its series over the values of u.
[[nodiscard]] Series compose(const Series& outer, Series u);
[[nodiscard]] Series apply(Elementary function, const Series& u);
[[nodiscard]] Series raise(const Series& u, Interval exponent);
/// u log(u), which tends to 0 with u.
[[nodiscard]] Series times_log(const Series& u);
[[nodiscard]] Series larger(const Series& a, const Series& b);
[[nodiscard]] Series absolute(const Series& u);
/// For a function that is constant between jumps, given its values over the box.
[[nodiscard]] Series stepwise(std::size_t size, Interval values);

}  // namespace rankstream::approximation
