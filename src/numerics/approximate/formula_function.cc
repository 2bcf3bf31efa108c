#include "numerics/approximate/formula_function.h"

#include <utility>

#include "core/text.h"
#include "numerics/approximate/operations.h"
#include "numerics/approximate/wide_range.h"

namespace rankstream::approximation {
namespace {

Series rough(std::size_t length, Interval value) {
  Series series(length, value);
  std::fill(series.terms.begin() + 1, series.terms.end(), everything);
  return series;
}

// Where the first shows that the quantity is defined, the second may only tighten it.
void tighten(Series& found, const Series& other) {
  if (!other[0].is_defined()) return;
  const bool known = found[0].is_defined();
  for (std::size_t k = 0; k < found.size; ++k)
    found[k] = known ? tighter(found[k], other[k]) : other[k];
}

}  // namespace

FormulaFunction::FormulaFunction(Formula formula, std::vector<Variable> domain)
    : formula_(std::move(formula)),
      domain_(std::move(domain)),
      ranges_(formula_.size(), everything),
      series_(formula_.size()),
      values_(formula_.size()),
      feels_(formula_.size()) {
  std::vector<Series> whole;
  whole.reserve(domain_.size());
  for (const Variable& variable : domain_)
    whole.emplace_back(1, Interval(variable.lower, variable.upper));
  static_cast<void>(run(whole, {}));
  for (std::size_t i = 0; i < ranges_.size(); ++i) ranges_[i] = tighter(series_[i][0], everything);
}

void FormulaFunction::refuse_point(std::span<const double> point, const Message& cause) const {
  std::vector<std::string> parts(point.size());
  for (std::size_t i = 0; i < point.size(); ++i)
    parts[i] = fmt::format("{} = {:.12g}", printable(domain_[i].name), point[i]);
  refuse("At {} the formula {}.", fmt::join(parts, ", "), cause);
}

bool FormulaFunction::has_anchors(std::size_t node) const {
  return !parts_.empty() && parts_[node].function && !parts_[node].function->anchors_.empty();
}

double FormulaFunction::value(std::span<const double> point) const {
  // Near an anchor, a plain quotient cancels.
  bool trusted = std::ranges::none_of(anchors_, [&](const Anchor& anchor) {
    return std::abs(point[0] - anchor.place) <= 1e-3 * (domain_[0].upper - domain_[0].lower);
  });
  for (std::size_t i = 0; i < formula_.size() && trusted; ++i) {
    const Node& node = formula_[i];
    if (node.op == Op::constant || node.op == Op::variable) {
      values_[i] = node.op == Op::variable ? point[node.a] : node.value.middle();
      continue;
    }
    values_[i] = has_anchors(i) ? parts_[i].function->value({&values_[parts_[i].argument], 1})
                                : value_of(node, values_[node.a], values_[node.b]);
    trusted = std::isnormal(values_[i]) || values_[i] == 0;
  }
  if (trusted && std::isfinite(values_.back())) return values_.back();
  const Interval limit = limit_at(point);
  if (!limit.is_finite()) refuse_point(point, "is undefined or infinite. Narrow the domain");
  return limit.middle();
}

Interval FormulaFunction::just_around(std::size_t variable, double value) const {
  const Interval side(domain_[variable].lower, domain_[variable].upper);
  return tighter(value + Interval(-0x1p-70, 0x1p-70) * side.width(), hull(side, value));
}

// On a pole itself, 0 times infinity would count as 0. The points around it give the limit.
Interval FormulaFunction::limit_at(std::span<const double> point) const {
  std::vector<Series> variables(point.size());
  Interval found = undefined;
  for (const bool around : {false, true}) {
    for (std::size_t i = 0; i < point.size(); ++i)
      variables[i] = {2, around ? just_around(i, point[i]) : point[i]};
    met_pole_ = false;
    found = (point.size() == 1 ? along_line(variables[0][0], 2) : run_in_range(variables))[0];
    if (!met_pole_ && found.is_defined()) break;
  }
  return found;
}

Series FormulaFunction::evaluate(std::size_t i, const Pass& pass) const {
  const Node& node = formula_[i];
  const Series& a = series_[node.a];
  const Series& b = series_[node.b];
  if (has_anchors(i)) {
    const Series& argument = series_[parts_[i].argument];
    const Series outer = parts_[i].function->along_line(argument[0], argument.size);
    feels_[i] = feels_[parts_[i].argument] != 0 || parts_[i].function->feels_pole_ ? 1 : 0;
    return compose(outer, argument);
  }
  const std::size_t common = pass.anchor != nullptr ? pass.anchor->cancelled[i] : 0;
  if (common > 0) return a.shifted(common) / b.shifted(common);
  const Series plain = series_of(node, a, b);
  constexpr double flat = 1e-12;
  feels_[i] = feels_[node.a] + feels_[node.b] > 0 && !(plain[0].width() < flat) ? 1 : 0;
  if (plain[0].is_defined()) return plain;
  feels_[i] = 1;
  const Interval limits = at_pole(node, a[0], b[0], ranges_[node.b]);
  met_pole_ = met_pole_ || limits.is_defined();
  return rough(plain.size, limits);
}

Series FormulaFunction::run(std::span<const Series> variables, const Pass& pass) const {
  const std::size_t length = variables[0].size;
  for (std::size_t i = 0; i < formula_.size(); ++i) {
    const Node& node = formula_[i];
    Series& out = series_[i];
    if (node.op == Op::constant || node.op == Op::variable) {
      out = node.op == Op::variable ? variables[node.a] : Series(length, node.value);
      continue;
    }
    const bool frozen = pass.frozen != nullptr && (*pass.frozen)[i].is_defined();
    out = frozen ? Series(length, (*pass.frozen)[i]) : evaluate(i, pass);
    stepped_ = stepped_ || (node.op >= Op::step && !out[0].is(out[0].lo));
    if (pass.at_ends != nullptr && out[0].is_defined() && (out[1].lo >= 0 || out[1].hi <= 0))
      out[0] = tighter(out[0], (*pass.at_ends)[i]);
    const double remainder = out[2].width() * pass.freezing_width * pass.freezing_width / 4;
    const bool tight = std::isfinite(remainder) && remainder <= out[0].width();
    if (pass.frozen != nullptr && pass.freezing_width > 0 && !tight) {
      (*pass.frozen)[i] = out[0];
      out = {length, out[0]};
    }
  }
  return series_.back();
}

Series FormulaFunction::run_in_range(std::span<const Series> variables) const {
  const bool met_before = met_pole_;
  Series found = run(variables, {});
  feels_pole_ = feels_.back() != 0;
  for (const std::vector<double>& place : singular_points_) {
    const auto holds = [](double x, const Series& side) { return side[0].has(x); };
    if (std::ranges::equal(place, variables.first(place.size()), holds))
      tighten(found, rough(found.size, beside(place, variables)));
  }
  // A derivative has powers of a part, so it leaves the range of doubles long before the part does.
  const bool failed = met_pole_ || !found[0].is_finite() || !found[found.size - 1].is_finite();
  const auto is_extreme = [&](const Series& part) {
    const double size = part[0].most();
    return size > 1e90 || (failed && size > 0 && size < 1e-90);
  };
  if (std::ranges::none_of(series_, is_extreme)) return found;
  const Series wide = in_wide_range(formula_, variables);
  if (wide[0].is_defined()) {  // Any divisor of 0 had only underflowed.
    met_pole_ = met_before;
    feels_pole_ = false;
  }
  tighten(found, wide);
  return found;
}

Series FormulaFunction::along_line(Interval x, std::size_t length) const {
  const Series variable(length, x, 1);
  if (!x.is_defined()) return variable;
  met_pole_ = false;
  Series found = run_in_range({&variable, 1});
  if ((!found[0].is_defined() || met_pole_) && x.lo < x.hi) {
    // x - x^2 on [0, h] seems to dip below 0, but what is monotone lies between its ends.
    std::vector<Interval> at_ends;
    for (const double end : {x.lo, x.hi}) {
      static_cast<void>(run(std::array{Series(1, end)}, {}));
      for (std::size_t i = 0; i < series_.size(); ++i) {
        // Past a pole, a value at the end need not be the limit.
        const Interval value = series_[i][0].is_finite() ? series_[i][0] : everything;
        if (end == x.lo) at_ends.push_back(value);
        at_ends[i] = hull(at_ends[i], value);
      }
    }
    tighten(found, run({&variable, 1}, {.at_ends = &at_ends}));
  }
  const bool met = met_pole_;
  for (const Anchor& anchor : anchors_) {
    if ((x - anchor.place).least() > 4 * x.width() + 1e-2 * (domain_[0].upper - domain_[0].lower))
      continue;
    if (x.is(anchor.place)) found = rough(length, undefined);
    tighten(found, anchor.length > 0 ? near_anchor(anchor, x)
                                     : rough(length, beside({&anchor.place, 1}, {&variable, 1})));
  }
  const bool smooth = found[length - 1].is_finite() && !anchors_.empty();
  met_pole_ = met && !smooth;
  feels_pole_ = feels_pole_ && !smooth;
  return found;
}

Jet FormulaFunction::jet_of(const Cell& cell, std::size_t order,
                            std::vector<Interval>* frozen) const {
  const auto along = [&](std::size_t i, std::size_t j) {
    if (cell.size == 1 && frozen == nullptr) return along_line(cell.sides[0], order + 1);
    std::array<Series, most_proved_variables> variables;
    for (std::size_t k = 0; k < cell.size; ++k)
      variables[k] = {order + 1, cell.sides[k], k == i || k == j ? 1.0 : 0.0};
    return frozen == nullptr ? run_in_range(variables) : run(variables, {.frozen = frozen});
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

Jet FormulaFunction::enclose(const Cell& cell, std::size_t order) const {
  stepped_ = met_pole_ = false;
  Jet jet = jet_of(cell, order);
  if (!met_pole_) return jet;
  std::array<double, most_proved_variables> point{};
  for (std::size_t i = 0; i < cell.size; ++i) {
    if (cell.sides[i].width() > 0) return jet;
    point[i] = cell.sides[i].lo;
  }
  jet.value = limit_at(std::span(point).first(cell.size));
  return jet;
}

std::optional<Expansion> FormulaFunction::smoothed(const Cell& cell) const {
  std::vector<Interval> frozen(formula_.size(), undefined);
  std::array<Series, most_proved_variables> variables;
  for (std::size_t i = 0; i < cell.size; ++i) {
    for (std::size_t k = 0; k < cell.size; ++k)
      variables[k] = {3, cell.sides[k], k == i ? 1.0 : 0.0};
    static_cast<void>(run(variables, {.frozen = &frozen, .freezing_width = cell.sides[i].width()}));
  }
  if (frozen.back().is_defined() || std::ranges::none_of(frozen, &Interval::is_defined))
    return std::nullopt;
  return Expansion{jet_of(cell.middle(), 1, &frozen), jet_of(cell, 2, &frozen)};
}

}  // namespace rankstream::approximation
