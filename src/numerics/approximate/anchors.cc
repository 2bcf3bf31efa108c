// The members of FormulaFunction that find and use limits at 0/0 and at 0 times infinity.
#include <utility>

#include "numerics/approximate/asymptotics.h"
#include "numerics/approximate/formula_function.h"
#include "numerics/approximate/operations.h"
#include "numerics/approximate/singularities.h"

namespace rankstream::approximation {
namespace {

constexpr std::size_t most_anchors = 1000;

std::size_t leading_zeros(const Series& series) {
  std::size_t count = 0;
  while (count < series.size && series[count].is(0)) ++count;
  return count;
}

// The nodes up to `root`, with `argument` as the only variable.
Formula as_function_of(const Formula& formula, std::size_t root, std::size_t argument) {
  Formula part(root + 1);
  std::vector<bool> used(root + 1);
  used[root] = true;
  for (std::size_t i = root + 1; i-- > 0;) {
    if (!used[i]) continue;
    part[i] = i == argument ? Node{Op::variable} : formula[i];
    if (i != argument && part[i].op != Op::constant) used[part[i].a] = used[part[i].b] = true;
  }
  return part;
}

}  // namespace

// Taylor's theorem from the anchor, with the second derivative enclosed between it and x.
Series FormulaFunction::near_anchor(const Anchor& anchor, Interval x) const {
  const Series variable(anchor.length, hull(x, anchor.place), 1);
  Series wide = run({&variable, 1}, {.anchor = &anchor});
  const Interval offset = x - anchor.place;
  if (!wide[0].is_defined() || !wide[2].is_finite()) return wide;
  wide[0] = tighter(wide[0], anchor.at[0] + anchor.at[1] * offset + wide[2] * square(offset));
  wide[1] = tighter(wide[1], anchor.at[1] + 2 * wide[2] * offset);
  return wide;
}

Interval FormulaFunction::beside(std::span<const double> place,
                                 std::span<const Series> variables) const {
  std::vector<Interval> box(place.size());
  for (std::size_t i = 0; i < place.size(); ++i)
    box[i] = variables[i][0].is(place[i]) ? just_around(i, place[i]) : variables[i][0];
  return values_around(formula_, place, box);
}

// L'Hôpital's rule keeps the derivatives, so it is tried first.
bool FormulaFunction::anchor_at(double place) {
  constexpr std::size_t kept = 3;
  if (anchors_.size() == most_anchors) return false;
  if (std::ranges::count(anchors_, place, &Anchor::place) > 0) return true;
  Anchor anchor{place, std::vector<std::size_t>(formula_.size()), kept};
  const Series variable(Series::longest, place, 1);
  for (std::size_t i = 0; i < formula_.size(); ++i) {
    if (formula_[i].op != Op::divide) continue;
    static_cast<void>(run({&variable, 1}, {.anchor = &anchor}));
    const Series& above = series_[formula_[i].a];
    const Series& below = series_[formula_[i].b];
    const std::size_t order = leading_zeros(below);
    if (leading_zeros(above) >= order && order + kept <= std::min(above.size, below.size))
      anchor.cancelled[i] = order;
  }
  met_pole_ = false;
  anchor.at = run({&variable, 1}, {.anchor = &anchor});
  anchor.length += Series::longest - std::ranges::min(series_, {}, &Series::size).size;
  if (met_pole_ || anchor.length == kept || !anchor.at[0].is_finite()) {
    const bool singular = met_pole_ || !anchor.at[0].is_finite();
    if (!singular || !beside({&place, 1}, {&variable, 1}).is_finite()) return false;
    anchor = {place};
  }
  anchors_.push_back(std::move(anchor));
  return true;
}

// The largest parts that have a single argument and may have a pole.
void FormulaFunction::find_parts() {
  parts_.resize(formula_.size());
  std::vector<bool> singular(formula_.size());
  const auto adopt = [&](std::size_t root) {
    const std::size_t argument = formula_[root].source;
    const Interval range = ranges_[argument];
    if (!singular[root] || !range.is_finite()) return;
    parts_[root] = {
        argument, std::make_unique<FormulaFunction>(as_function_of(formula_, root, argument),
                                                    std::vector{Variable{"", range.lo, range.hi}})};
  };
  for (std::size_t i = 0; i < formula_.size(); ++i) {
    const Node& node = formula_[i];
    if (node.op == Op::constant || node.op == Op::variable) continue;
    if (node.source != i) {
      singular[i] = may_have_pole(node) || singular[node.a] || singular[node.b];
      continue;
    }
    adopt(node.a);
    adopt(node.b);
  }
  adopt(formula_.size() - 1);
}

void FormulaFunction::remove_singularity(const Cell& cell) {
  if (cell.size == 1) {
    // Beside the zero of exp(x) - 1, rounding leaves cells in doubt that do not hold the zero.
    const Interval whole(domain_[0].lower, domain_[0].upper);
    for (const double reach : {0.0, 1e-14, 1e-10, 1e-7, 1e-5}) {
      const Interval near = cell.sides[0] + Interval(-reach, reach) * whole.width();
      if (anchor_at(simplest(tighter(near, whole)))) return;
    }
    return;
  }
  if (parts_.empty()) find_parts();
  for (const Part& part : parts_) {
    if (!part.function) continue;
    static_cast<void>(enclose(cell, 1));
    const Interval argument = series_[part.argument][0];
    if (argument.is_finite()) part.function->remove_singularity({1, {argument}});
  }
  static_cast<void>(enclose(cell, 1));
  if (!feels_pole_ || singular_points_.size() == most_anchors) return;
  std::vector<double> point(cell.size);
  for (std::size_t i = 0; i < cell.size; ++i) point[i] = simplest(cell.sides[i]);
  if (std::ranges::count(singular_points_, point) == 0) singular_points_.push_back(point);
}

}  // namespace rankstream::approximation
