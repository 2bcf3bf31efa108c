#include "numerics/approximate/prover.h"

#include <queue>
#include <utility>

#include "numerics/approximate/singularities.h"

namespace rankstream::approximation {
namespace {

// Of e = (network - f) / |f| in one variable, by the quotient rule.
Jet over_size(const Jet& gap, const Jet& f) {
  const Interval sign = f.value.lo > 0 ? 1 : -1;
  const Interval size = sign * f.value;
  const Interval value = gap.value / size;
  const Interval slope = (gap.slope[0] - value * sign * f.slope[0]) / size;
  return {value,
          {slope},
          {(gap.bend[0] - 2 * slope * sign * f.slope[0] - value * sign * f.bend[0]) / size}};
}

// The largest that slope d + bend d^2 / 2 can be for d in `offsets`.
double crest(Interval slope, double bend, Interval offsets) {
  const auto at = [&](double d) { return (slope * d + 0.5 * (bend * square(d))).hi; };
  const double ends = std::max({at(offsets.lo), at(offsets.hi), 0.0});
  if (bend >= 0) return ends;
  const Interval vertex = slope / -bend;
  return vertex.hi < offsets.lo || vertex.lo > offsets.hi
             ? ends
             : std::max(ends, (square(slope) / (Interval(-2) * bend)).hi);
}

struct Leaf {
  Cell cell;
  Interval error;      // Over the cell.
  Interval at_middle;  // Without the allowance for rounding.
  double priority = 0;

  bool operator<(const Leaf& other) const { return priority < other.priority; }
};

// Of the network's error, from the two functions' own.
Jet error_of(const Theorem& theorem, Jet gap, const Jet& f) {
  const std::size_t variables = theorem.whole.size;
  gap.value = gap.value - f.value;
  for (std::size_t i = 0; i < variables; ++i) gap.slope[i] = gap.slope[i] - f.slope[i];
  for (std::size_t k = 0; k < Jet::pair(variables, 0); ++k) gap.bend[k] = gap.bend[k] - f.bend[k];
  return theorem.relative ? over_size(gap, f) : gap;
}

// The better of the mean value form and Taylor's of second order.
Interval centered_bound(const Cell& cell, const Jet& at, const Jet& over) {
  const Cell middle = cell.middle();
  Interval first = at.value;
  Interval second = at.value;
  for (std::size_t i = 0; i < cell.size; ++i) {
    const Interval offsets = cell.sides[i] - middle.sides[i];
    const Interval bend = over.bend[Jet::pair(i, i)];
    first = first + over.slope[i] * offsets;
    const bool smooth = bend.is_finite() && at.slope[i].is_finite();
    second = second + (smooth ? Interval(-crest(-at.slope[i], -bend.lo, offsets),
                                         crest(at.slope[i], bend.hi, offsets))
                              : everything);
    for (std::size_t j = 0; j < i; ++j)
      second = second + over.bend[Jet::pair(i, j)] * offsets * (cell.sides[j] - middle.sides[j]);
  }
  return over.value.is_defined() ? tighter(first, second) : everything;
}

Leaf examine(const Theorem& theorem, const Cell& cell) {
  const auto expand = [&](const Enclosed& function) {
    return Expansion{function.enclose(cell.middle(), 1), function.enclose(cell, 2)};
  };
  const Expansion f = expand(theorem.function);
  const Expansion network = expand(theorem.network);
  const Jet at = error_of(theorem, network.at_middle, f.at_middle);
  const Jet over = error_of(theorem, network.over_cell, f.over_cell);
  if (!over.value.is_defined()) return {cell, everything, at.value};
  Interval error = tighter(over.value, centered_bound(cell, at, over));
  if (const auto family =
          is_rough(f.over_cell, cell) ? theorem.function.smoothed(cell) : std::nullopt) {
    error =
        tighter(error, centered_bound(cell, error_of(theorem, network.at_middle, family->at_middle),
                                      error_of(theorem, network.over_cell, family->over_cell)));
  }
  error = error + Interval(-theorem.rounding, theorem.rounding) /
                      (theorem.relative ? magnitude(f.over_cell.value) : 1);
  return {cell, error.is_defined() ? error : everything, at.value};
}

// A queue of cells that cover the domain, with the most urgent on top.
class Cover {
 public:
  Cover(const Theorem& theorem, std::function<void(Leaf&)> rate)
      : theorem_(theorem), rate_(std::move(rate)) {
    for (const Cell& cell : theorem.network.cells(theorem.whole)) add(cell);
    budget_ = theorem.budget + boxes_;
  }

  [[nodiscard]] const Leaf& top() const { return leaves_.front(); }
  [[nodiscard]] const std::vector<Leaf>& leaves() const { return leaves_; }
  [[nodiscard]] std::size_t boxes() const { return boxes_; }

  // False if the budget or the doubles have run out.
  bool refine() {
    const std::size_t side = side_to_cut(top().cell, theorem_.whole, 0x1p-200);
    if (boxes_ >= budget_ || side == top().cell.size) return false;
    const std::array parts = halves(top().cell, side);
    std::ranges::pop_heap(leaves_, {}, &Leaf::priority);
    leaves_.pop_back();
    for (const Cell& part : parts) add(part);
    return true;
  }

  // Once the claim is decided, a little more work makes the reported bound tight.
  void wind_down() { budget_ = std::min(budget_, 3 * boxes_ + 2000); }

 private:
  void add(const Cell& cell) {
    ++boxes_;
    rate_(leaves_.emplace_back(examine(theorem_, cell)));
    std::ranges::push_heap(leaves_, {}, &Leaf::priority);
  }

  const Theorem& theorem_;
  std::function<void(Leaf&)> rate_;
  std::vector<Leaf> leaves_;
  std::size_t boxes_ = 0;
  std::size_t budget_ = 0;
};

Interval volume_of(const Cell& cell) {
  Interval volume = 1;
  for (std::size_t i = 0; i < cell.size; ++i)
    volume = volume * (Interval(cell.sides[i].hi) - cell.sides[i].lo);
  return volume;
}

}  // namespace

Proof prove_everywhere(const Theorem& theorem, Monitor& monitor) {
  const Interval band = theorem.band.value_or(everything);
  const double center = theorem.band ? band.lo / 2 + band.hi / 2 : 0;
  const auto inside = [&](Interval error) { return band.has(error.lo) && band.has(error.hi); };
  Proof proof;
  double seen = -1;  // The furthest from the center at any point, rounding included.
  bool hopeless = false;
  Cover cover(theorem, [&](Leaf& leaf) {
    leaf.priority = (leaf.error - center).most();
    if (!leaf.at_middle.is_finite()) return;
    proof.lower = std::max(proof.lower, leaf.at_middle.least());
    const bool breaks = leaf.at_middle.lo > band.hi || leaf.at_middle.hi < band.lo;
    const double away =
        (leaf.at_middle - center).most() + (theorem.relative ? 0 : theorem.rounding);
    hopeless = hopeless || away > band.hi - center;
    if (std::pair(breaks, away) <= std::pair(proof.refuted, seen)) return;
    proof.refuted = breaks;
    seen = away;
    proof.worst.clear();
    for (std::size_t i = 0; i < leaf.cell.size; ++i)
      proof.worst.push_back(leaf.cell.sides[i].middle());
  });
  do {
    monitor.require({"proving", cover.boxes(), 0, {}, cover.top().priority});
    const bool decided =
        hopeless || (inside(cover.top().error) && cover.top().priority < unbounded);
    if (decided && cover.top().priority <= seen * 1.001) break;
    if (decided && theorem.band) cover.wind_down();
  } while (cover.refine());

  Interval all = 0;
  proof.holds = true;
  for (const Leaf& leaf : cover.leaves()) {
    all = hull(all, leaf.error);
    proof.holds = proof.holds && inside(leaf.error);
  }
  proof.upper = all.most();
  proof.boxes = cover.boxes();
  proof.exhausted = cover.boxes() >= theorem.budget;
  return proof;
}

Proof prove_integral(const Theorem& theorem, Monitor& monitor) {
  const double tolerance = theorem.band.value_or(everything).hi;
  Cover cover(theorem, [](Leaf& leaf) {
    leaf.priority = volume_of(leaf.cell).hi * magnitude(leaf.error).width();
  });
  Interval sum = everything;
  for (bool more = true;;) {
    sum = 0;
    for (const Leaf& leaf : cover.leaves())
      sum = sum + volume_of(leaf.cell) * magnitude(leaf.error);
    const bool decided = sum.hi <= tolerance || sum.lo > tolerance;
    if (!more || (decided && sum.hi <= 1.02 * sum.lo)) break;
    if (decided) cover.wind_down();
    for (std::size_t cuts = 1 + cover.leaves().size() / 4; more && cuts > 0; --cuts) {
      monitor.require({"proving", cover.boxes(), 0, {}, sum.hi});
      more = cover.refine();
    }
  }
  return {.upper = sum.most(),
          .lower = sum.least(),
          .holds = sum.hi <= tolerance,
          .refuted = sum.lo > tolerance,
          .boxes = cover.boxes(),
          .exhausted = cover.boxes() >= theorem.budget};
}

double steepest_slope(const Enclosed& function, const Cell& whole) {
  std::priority_queue<Leaf> leaves;
  double seen = 0;
  const auto add = [&](const Cell& cell) {
    seen = std::max(seen, function.enclose(cell.middle(), 1).slope[0].least());
    leaves.push({cell, 0, 0, function.enclose(cell, 1).slope[0].most()});
  };
  add(whole);
  constexpr int most_cuts = 20000;
  for (int cut = 0; cut < most_cuts && leaves.top().priority > 1.001 * seen &&
                    side_to_cut(leaves.top().cell, whole, 0x1p-60) == 0;
       ++cut) {
    const std::array parts = halves(leaves.top().cell, 0);
    leaves.pop();
    for (const Cell& part : parts) add(part);
  }
  return leaves.top().priority;
}

}  // namespace rankstream::approximation
