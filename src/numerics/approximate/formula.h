#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "numerics/approximate/elementary.h"
#include "rankstream/network.h"

namespace rankstream::approximation {

inline constexpr std::size_t max_formula_bytes = 10000;
inline constexpr std::size_t max_formula_depth = 100;

enum class Op {
  constant,
  variable,
  add,
  subtract,
  multiply,
  divide,
  raise,
  elementary,
  times_log,
  abs,
  max,
  step,
  sign,
  floor
};

struct Node {
  Op op = Op::constant;
  std::size_t a = 0;  ///< Earlier nodes, or a variable's position.
  std::size_t b = 0;
  Elementary function = Elementary::exp;
  Interval value = 0;  ///< Of a constant, or the exponent of `raise`.
  /// The earliest node that this one is a function of. It is the node itself for a variable, or
  /// where operands with different sources meet, as in x + y.
  std::size_t source = 0;
};

/// Each node uses only earlier ones, and the last is the formula's value.
using Formula = std::vector<Node>;

/// A number stands for the nearest double; pi and e are exact.
[[nodiscard]] Formula parse_formula(std::string_view text, const std::vector<Variable>& variables);

/// "x=0:2*pi,y=-1:1".
[[nodiscard]] std::vector<Variable> parse_domain(std::string_view text);

/// The node's value, if all that it uses are constants.
[[nodiscard]] Interval fold_constants(const Node& node, Interval a, Interval b);

}  // namespace rankstream::approximation
