#include "approximate/formula_function.h"

#include <utility>

#include "core/text.h"

namespace rankstream::approximation {
namespace {

double stair(Op op, double x) {
  if (op == Op::floor || std::isnan(x)) return std::floor(x);
  if (x == 0) return 0;
  if (x > 0) return 1;
  return op == Op::sign ? -1 : 0;
}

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

std::size_t leading_zeros(const Series& series) {
  std::size_t count = 0;
  while (count < series.size && series[count].is(0)) ++count;
  return count;
}

}  // namespace

Interval fold_constants(const Node& node, Interval a, Interval b) {
  return series_of(node, {1, a}, {1, b})[0];
}

FormulaFunction::FormulaFunction(Formula formula, std::vector<Variable> domain)
    : formula_(std::move(formula)),
      domain_(std::move(domain)),
      series_(formula_.size()),
      values_(formula_.size()) {}

void FormulaFunction::refuse_point(std::span<const double> point, const Message& cause) const {
  std::vector<std::string> parts(point.size());
  for (std::size_t i = 0; i < point.size(); ++i)
    parts[i] = fmt::format("{} = {:.12g}", printable(domain_[i].name), point[i]);
  refuse("At {} the formula {}.", fmt::join(parts, ", "), cause);
}

double FormulaFunction::value(std::span<const double> point) const {
  for (const Anchor& anchor : anchors_) {
    const double offset = point[0] - anchor.place;
    if (std::abs(offset) > 1e-3 * (domain_[0].upper - domain_[0].lower)) continue;
    return along_line(point[0], 1)[0].middle();  // The plain quotient cancels here.
  }
  for (std::size_t i = 0; i < formula_.size(); ++i) {
    const Node& node = formula_[i];
    if (node.op == Op::constant) {
      values_[i] = node.value.middle();
    } else {
      values_[i] = node.op == Op::variable ? point[node.a]
                                           : value_of(node, values_[node.a], values_[node.b]);
    }
  }
  if (!std::isfinite(values_.back()))
    refuse_point(point, "is undefined or infinite. Narrow the domain");
  return values_.back();
}

Series FormulaFunction::run(std::span<const Series> variables, const Anchor* anchor,
                            const std::vector<Interval>* at_ends) const {
  for (std::size_t i = 0; i < formula_.size(); ++i) {
    const Node& node = formula_[i];
    Series& out = series_[i];
    if (node.op == Op::constant || node.op == Op::variable) {
      out = node.op == Op::variable ? variables[node.a] : Series(variables[0].size, node.value);
      continue;
    }
    const std::size_t common = anchor != nullptr ? anchor->cancelled[i] : 0;
    out = common > 0 ? series_[node.a].shifted(common) / series_[node.b].shifted(common)
                     : series_of(node, series_[node.a], series_[node.b]);
    stepped_ = stepped_ || (node.op >= Op::step && !out[0].is(out[0].lo));
    if (at_ends != nullptr && out[0].is_defined() && (out[1].lo >= 0 || out[1].hi <= 0))
      out[0] = tighter(out[0], (*at_ends)[i]);
  }
  return series_.back();
}

// Taylor's theorem from the anchor, with the second derivative enclosed between it and x.
Series FormulaFunction::near_anchor(const Anchor& anchor, Interval x) const {
  const Series variable(anchor.length, hull(x, anchor.place), 1);
  Series wide = run({&variable, 1}, &anchor);
  const Interval offset = x - anchor.place;
  if (!wide[0].is_defined() || !wide[2].is_finite()) return wide;
  wide[0] = tighter(wide[0], anchor.at[0] + anchor.at[1] * offset + wide[2] * square(offset));
  wide[1] = tighter(wide[1], anchor.at[1] + 2 * wide[2] * offset);
  return wide;
}

Series FormulaFunction::along_line(Interval x, std::size_t length) const {
  const Series variable(length, x, 1);
  Series found = run({&variable, 1});
  if (!found[0].is_defined() && x.lo < x.hi) {
    // x - x^2 on [0, h] seems to dip below 0, but what is monotone lies between its ends.
    const Series left(1, x.lo);
    const Series right(1, x.hi);
    static_cast<void>(run({&left, 1}));
    const std::vector<Series> first = series_;
    static_cast<void>(run({&right, 1}));
    std::vector<Interval> at_ends(first.size());
    for (std::size_t i = 0; i < first.size(); ++i) at_ends[i] = hull(first[i][0], series_[i][0]);
    found = run({&variable, 1}, nullptr, &at_ends);
  }
  for (const Anchor& anchor : anchors_) {
    if ((x - anchor.place).least() > 4 * x.width() + 1e-2 * (domain_[0].upper - domain_[0].lower))
      continue;
    const Series other = near_anchor(anchor, x);
    if (!other[0].is_defined()) continue;
    const bool known = found[0].is_defined();
    for (std::size_t k = 0; k < length; ++k)
      found[k] = known ? tighter(found[k], other[k]) : other[k];
  }
  return found;
}

Jet FormulaFunction::enclose(const Cell& cell, std::size_t order) const {
  stepped_ = false;
  const auto along = [&](std::size_t i, std::size_t j) {
    if (cell.size == 1) return along_line(cell.sides[0], order + 1);
    std::array<Series, most_proved_variables> variables;
    for (std::size_t k = 0; k < cell.size; ++k)
      variables[k] = {order + 1, cell.sides[k], k == i || k == j ? 1.0 : 0.0};
    return run(variables);
  };
  Jet jet = Jet::rough(undefined);
  for (std::size_t i = 0; i < cell.size; ++i) {
    const Series line = along(i, i);
    if (!line[0].is_defined()) return Jet::rough(undefined);
    jet.value = line[0];
    jet.slope[i] = line[1];
    if (order < 2) continue;
    jet.bend[Jet::pair(i, i)] = 2 * line[2];
    for (std::size_t j = 0; j < i; ++j)
      jet.bend[Jet::pair(i, j)] = along(i, j)[2] - line[2] - 0.5 * jet.bend[Jet::pair(j, j)];
  }
  return jet;
}

bool FormulaFunction::remove_singularity(double place) {
  constexpr std::size_t kept = 3;
  constexpr std::size_t most_anchors = 1000;
  if (domain_.size() != 1 || anchors_.size() == most_anchors ||
      std::ranges::count(anchors_, place, &Anchor::place) > 0)
    return false;
  Anchor anchor{place, std::vector<std::size_t>(formula_.size()), kept};
  const Series variable(Series::longest, place, 1);
  for (std::size_t i = 0; i < formula_.size(); ++i) {
    if (formula_[i].op != Op::divide) continue;
    static_cast<void>(run({&variable, 1}, &anchor));
    const Series& above = series_[formula_[i].a];
    const Series& below = series_[formula_[i].b];
    const std::size_t order = leading_zeros(below);
    if (leading_zeros(above) < order || order + kept > std::min(above.size, below.size))
      return false;
    anchor.cancelled[i] = order;
  }
  anchor.at = run({&variable, 1}, &anchor);
  std::size_t shortest = Series::longest;
  for (const Series& series : series_) shortest = std::min(shortest, series.size);
  anchor.length += Series::longest - shortest;
  if (anchor.length == kept || !anchor.at[0].is_finite()) return false;
  anchors_.push_back(std::move(anchor));
  return true;
}

}  // namespace rankstream::approximation
