#include "numerics/approximate/lower_bound.h"

#include <utility>

#include "numerics/approximate/corridor.h"

namespace rankstream::approximation {
namespace {

// The values that a function within the tolerance may take, rounded outward.
class Band {
 public:
  Band(const Specification& task, const Curve& curve, double tolerance)
      : task_(task), curve_(curve), errors_(*task.band({.tolerance = tolerance})) {}

  [[nodiscard]] Interval around(Interval value, double spare = 0) const {
    return value +
           (errors_ + Interval(-spare, spare)) * (task_.claim.relative ? magnitude(value) : 1);
  }

  // A table's rows at one place all count.
  [[nodiscard]] Interval at(double x) const {
    if (task_.function)
      return tighter(around(task_.function->enclose({1, {x}}, 1).value), everything);
    const auto rows = std::ranges::equal_range(curve_.x, x);
    Interval allowed = everything;
    for (auto row = rows.begin(); row != rows.end(); ++row)
      allowed =
          tighter(allowed, around(curve_.y[static_cast<std::size_t>(row - curve_.x.begin())]));
    return allowed;
  }

  // They hold the whole band, so that a line that leaves them has left it.
  [[nodiscard]] std::vector<Gate> gates() const {
    const double spare = task_.function ? curve_.chord_error + 1e-9 * errors_.width() : 0;
    std::vector<Gate> gates;
    for (std::size_t i = 0; i < curve_.x.size(); ++i) {
      Interval gate = around(curve_.y[i], spare + (curve_.ripple.empty() ? 0 : curve_.ripple[i]));
      if (!gates.empty() && gates.back().x >= curve_.x[i]) {
        gate = tighter(gate, {gates.back().low, gates.back().high});
        gates.pop_back();
      }
      if (gate.lo < gate.hi) gates.push_back({curve_.x[i], gate.lo, gate.hi});
    }
    return gates;
  }

 private:
  const Specification& task_;
  const Curve& curve_;
  Interval errors_;
};

// A line through a point of each side of the band. Heights are negated if it `touches` the floor,
// so that what follows can speak of the ceiling alone.
struct Barrier {
  Reach reach;
  double first = 0;
  double second = 0;

  // It is rounded up.
  [[nodiscard]] double at(double x) const {
    const Interval share = (Interval(x) - reach.touches) / (Interval(reach.touches) - reach.rests);
    return (second + (Interval(second) - first) * share).hi;
  }
};

}  // namespace

// By induction on the barriers. Say that from `touches` on, the first k pieces of any function in
// the band stay under the last barrier, and that the floor is above it at `leaves`. Then a later
// piece crosses it upward between the two. If that is piece k + 1, its line is under the barrier
// before the crossing, and in the band from there to the piece's end. Two such points, one over the
// floor and one under the ceiling, bound that line beyond them: they are the next barrier.
std::size_t least_pieces(const Specification& task, const Curve& curve, double tolerance) {
  const Band band(task, curve, tolerance);
  std::size_t pieces = 1;
  std::optional<Barrier> last;
  for (const Reach& reach : longest_reaches(band.gates(), task.function != nullptr)) {
    task.monitor.require({"bounding", pieces});
    const auto allowed = [&](double x) { return reach.ceiling ? band.at(x) : -band.at(x); };
    const bool in_order = reach.rests < reach.touches && reach.touches < reach.leaves;
    if (!in_order) continue;
    Barrier next{reach, allowed(reach.rests).lo, allowed(reach.touches).hi};
    if (last && reach.rests < last->reach.leaves) {
      if (reach.ceiling == last->reach.ceiling || reach.rests < last->reach.touches ||
          reach.touches < last->reach.leaves)
        continue;
      next.first = std::min(next.first, -last->at(reach.rests));
    }
    if (!std::isfinite(next.first + next.second) ||
        !(next.at(reach.leaves) < allowed(reach.leaves).lo))
      continue;
    last = next;
    ++pieces;
  }
  return pieces;
}

std::optional<std::size_t> least_pieces(const Specification& task, double tolerance) {
  constexpr std::size_t affordable = 20000;
  if (task.domain.size() != 1 || task.norm != Norm::sup || !std::isfinite(tolerance))
    return std::nullopt;
  if (!task.function) return least_pieces(task, sorted_rows(task.table), tolerance);
  try {
    return least_pieces(task, sample_curve(task, {.tolerance = tolerance, .most = affordable}),
                        tolerance);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace rankstream::approximation
