#pragma once

#include "numerics/approximate/formula.h"
#include "numerics/approximate/series.h"

/// What one node of a formula does to its operands.
namespace rankstream::approximation {

/// Not rigorous.
[[nodiscard]] double value_of(const Node& node, double a, double b);
[[nodiscard]] Series series_of(const Node& node, const Series& a, const Series& b);

/// The node's values where an operand reaches a pole, such as the 0 of a divisor, with infinite
/// ends for the limits there. A divisor or base that is 0 throughout counts as reached from the
/// side on which `everywhere`, its range on the whole domain, lies. Undefined if there is no pole.
[[nodiscard]] Interval at_pole(const Node& node, Interval a, Interval b, Interval everywhere);

[[nodiscard]] bool may_have_pole(const Node& node);

}  // namespace rankstream::approximation
