#include "numerics/approximate/asymptotics.h"

#include <optional>
#include <vector>

#include "numerics/approximate/operations.h"

namespace rankstream::approximation {
namespace {

// At the distance t, a value lies in factor * t^order. An order that doubles cannot hold exactly,
// such as a third, is an interval too.
struct Asymptote {
  Interval factor;
  Interval order = 0;
};

class Approach {
 public:
  // The points are place + t directions, for t up to `reach`.
  Approach(std::span<const double> place, std::span<const Interval> directions, double reach)
      : place_(place), directions_(directions), reach_(reach) {}

  Interval run(const Formula& formula) && {
    for (const Node& node : formula) {
      Part part{{Series::longest, node.value}, {Series::longest, node.value}, {node.value}};
      if (node.op == Op::variable) {
        const Interval direction = directions_[node.a];
        part = {{Series::longest, place_[node.a], direction},
                {Series::longest, place_[node.a] + direction * Interval(0, reach_), direction}};
        part.form = by_taylor(part);
      } else if (node.op != Op::constant) {
        part = combined(node, parts_[node.a], parts_[node.b]);
      }
      part.values = tighter(part.values, tighter(part.over[0], values_of(part.form)));
      parts_.push_back(part);
    }
    return parts_.back().values;
  }

 private:
  struct Part {
    Series at;    // In t, at 0.
    Series over;  // From 0 to the reach.
    Asymptote form = {undefined};
    Interval values = undefined;
  };

  // All that t^order can be.
  [[nodiscard]] Interval powers(Interval order) const {
    if (order.is(0)) return 1;
    if (order.lo > 0) return {0, power(reach_, order).hi};
    return {order.hi < 0 ? power(reach_, order).lo : 0, unbounded};
  }

  [[nodiscard]] Interval values_of(const Asymptote& form) const {
    return form.factor * powers(form.order);
  }

  // Taylor's theorem, where the part is smooth as far as its first term that is not 0.
  static Asymptote by_taylor(const Part& part) {
    std::size_t k = 0;
    while (k + 1 < Series::longest && part.at[k].is(0) && part.over[k + 1].is_finite()) ++k;
    return {part.over[k], static_cast<double>(k)};
  }

  [[nodiscard]] Part combined(const Node& node, const Part& a, const Part& b) const {
    Part part{series_of(node, a.at, b.at), series_of(node, a.over, b.over)};
    part.values = fold_constants(node, a.values, b.values);
    if (!part.values.is_defined()) part.values = at_pole(node, a.values, b.values, everything);
    part.form = by_taylor(part);
    if (part.form.factor.is_finite() && part.form.factor.least() > 0) return part;
    if (const Asymptote form = by_rule(node, a, b); form.factor.is_finite()) {
      part.form = form;
      if (form.order.is(0)) part.form.factor = tighter(form.factor, part.values);
    } else if (!part.form.factor.is_finite()) {
      part.form = {part.values};
    }
    return part;
  }

  [[nodiscard]] Asymptote by_rule(const Node& node, const Part& first, const Part& second) const {
    const Asymptote& a = first.form;
    const Asymptote& b = second.form;
    switch (node.op) {
      case Op::multiply:
        if (a.factor.is(0) || b.factor.is(0)) return {0};
        return {a.factor * b.factor, a.order + b.order};
      case Op::divide: return {a.factor / b.factor, a.order - b.order};
      case Op::raise: return {power(a.factor, node.value), a.order * node.value};
      case Op::abs: return {magnitude(a.factor), a.order};
      case Op::add:
      case Op::subtract:
      case Op::max: {
        double order = std::min(a.order.lo, b.order.lo);
        if (a.factor.is(0) || b.factor.is(0)) order = (a.factor.is(0) ? b : a).order.lo;
        return {fold_constants(node, factor_for(a, order), factor_for(b, order)), order};
      }
      case Op::step:
      case Op::sign: return {fold_constants(node, a.factor, a.factor)};
      case Op::times_log: {
        const Asymptote log = logarithm(a);
        return {a.factor * log.factor, a.order + log.order};
      }
      case Op::elementary: return elementary(node.function, a, first.values);
      default: return {undefined};
    }
  }

  // With a lower order in place of its own.
  [[nodiscard]] Interval factor_for(const Asymptote& a, double order) const {
    const Interval excess = a.order - order;
    return a.factor * (excess.lo == 0 ? hull(1, powers(excess.hi)) : powers(excess));
  }

  // Any power of t outweighs its logarithm: t^s log(t) is at least -1 / (e s).
  [[nodiscard]] Asymptote logarithm(const Asymptote& a) const {
    constexpr double slight = 1.0 / 16;
    if (reach_ > 1) return {undefined};
    const Interval own = enclose(Elementary::log, a.factor);
    if (a.order.is(0)) return {own};
    return {own * powers(slight) + a.order * Interval(-0.37 / slight, 0), -slight};
  }

  [[nodiscard]] Asymptote elementary(Elementary function, const Asymptote& a,
                                     Interval values) const {
    if (function == Elementary::log) return logarithm(a);
    if (function == Elementary::exp && a.order.hi < 0 && a.factor.hi < 0) {
      // exp(-z) is at most (m / z)^m for any m above 0, so it falls more quickly than any power.
      const double m = std::ceil(24 / -a.order.hi);
      return {{0, power(m / -Interval(a.factor.hi), m).hi}, -a.order * m};
    }
    if (a.order.lo <= 0 || !enclose(function, 0).is(0)) return {undefined};
    return {a.factor * apply(function, {2, hull(0, values), 1})[1], a.order};  // By the mean value.
  }

  std::span<const double> place_;
  std::span<const Interval> directions_;
  double reach_;
  std::vector<Part> parts_;
};

}  // namespace

// The distance is that of the variable that is furthest away, so each side of each is one case.
Interval values_around(const Formula& formula, std::span<const double> place,
                       std::span<const Interval> box) {
  std::vector<Interval> any(box.size());
  for (std::size_t i = 0; i < box.size(); ++i)
    any[i] = {box[i].lo < place[i] ? -1.0 : 0, box[i].hi > place[i] ? 1.0 : 0};
  std::optional<Interval> all;
  for (std::size_t i = 0; i < box.size(); ++i) {
    for (const double sign : {any[i].lo, any[i].hi}) {
      if (sign == 0) continue;
      std::vector<Interval> directions = any;
      directions[i] = sign;
      const double reach = (sign * (box[i] - place[i])).hi;
      const Interval values = Approach(place, directions, reach).run(formula);
      all = hull(all.value_or(values), values);
    }
  }
  return all.value_or(undefined);
}

}  // namespace rankstream::approximation
