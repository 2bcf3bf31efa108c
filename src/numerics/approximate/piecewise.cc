#include <algorithm>
#include <cmath>
#include <utility>

#include "core/text.h"
#include "numerics/approximate/constructions.h"
#include "numerics/approximate/corridor.h"
#include "numerics/approximate/lower_bound.h"
#include "numerics/approximate/sampler.h"

namespace rankstream::approximation {
namespace {

using model::Polyline;

double height_of(const Curve& curve) {
  return std::max(-std::ranges::min(curve.y), std::ranges::max(curve.y));
}

// The half-width below which doubles cannot tell a corridor's sides apart.
double narrowest(const Specification& task, const Curve& curve) {
  return 1e-15 * (task.claim.relative ? 1 : height_of(curve)) + 1e-280;
}

// Paths near a curve. A one-sided path keeps `clearance` from it.
class Tracer {
 public:
  Tracer(const Specification& task, const Curve& curve, double clearance)
      : task_(task), curve_(curve), clearance_(clearance) {}

  [[nodiscard]] std::optional<Polyline> trace(double half_width, std::size_t most) {
    task_.monitor.require({"tracing", ++traces_, 0, {}, half_width});
    const double lift = task_.claim.side == Side::both ? 0 : clearance_ + half_width;
    const double center = task_.claim.side == Side::below ? -lift : lift;
    gates_.clear();
    for (std::size_t i = 0; i < curve_.x.size(); ++i) {
      const double size = task_.claim.relative ? std::abs(curve_.y[i]) : 1;
      const double room = half_width - (curve_.ripple.empty() ? 0 : curve_.ripple[i]);
      if (room <= 0) return std::nullopt;
      const Gate gate{curve_.x[i], curve_.y[i] + size * (center - room),
                      curve_.y[i] + size * (center + room)};
      if (gates_.empty() || gate.x > gates_.back().x) {
        gates_.push_back(gate);
        continue;
      }
      gates_.back() = {gate.x, std::max(gate.low, gates_.back().low),
                       std::min(gate.high, gates_.back().high)};
      if (gates_.back().low >= gates_.back().high) {
        clash_ = gate.x;
        return std::nullopt;
      }
    }
    return fewest_pieces(gates_, most);
  }

  // The narrowest corridor that still has a path of as few pieces. It returns its half-width.
  double tighten(Polyline& path, double half_width, std::size_t pieces) {
    double too_narrow = narrowest(task_, curve_);
    for (double trial = too_narrow; half_width > 1.0002 * too_narrow;
         trial = half_width > 4 * too_narrow ? std::sqrt(half_width * too_narrow)
                                             : (half_width + too_narrow) / 2) {
      auto found = trace(trial, pieces);
      (found ? half_width : too_narrow) = trial;
      if (found) path = std::move(*found);
    }
    return half_width;
  }

  [[noreturn]] void refuse_corridor() const {
    if (clash_)
      refuse(
          "The table has rows at {} whose values differ by more than the tolerance allows. Raise "
          "it, or average them.",
          *clash_);
    refuse("The function would need over {} pieces. Raise the tolerance, or narrow the domain.",
           most_pieces);
  }

 private:
  const Specification& task_;
  const Curve& curve_;
  double clearance_;
  std::vector<Gate> gates_;
  std::optional<double> clash_;
  std::size_t traces_ = 0;
};

Candidate candidate_from(const Specification& task, const Polyline& path, const Trial& trial = {}) {
  // A sum of ReLUs is exact where it starts, so under a relative tolerance that is the small end.
  const bool backward = task.claim.relative && std::abs(path.y.back()) < std::abs(path.y.front());
  std::vector<Layer> layers = relu_layers(backward ? path.mirrored() : path, task.claim.precision);
  for (double& weight : layers[0].weight) weight *= backward ? -1 : 1;
  Candidate made{model::plain_network(std::move(layers), task.claim.precision)};
  made.proof = task.check(made.network, trial);
  return made;
}

// A side is a claim of its own, so the path moves away from the function until that is proved.
Candidate on_its_side(const Specification& task, const Curve& curve, double clearance,
                      double half_width, std::size_t pieces) {
  for (int attempt = 0; attempt < 24; ++attempt, clearance *= 3) {
    const std::optional<Polyline> path =
        Tracer(task, curve, clearance).trace(1.0001 * half_width, pieces);
    if (!path) continue;
    Candidate made = candidate_from(task, *path, {.tolerance = 2.001 * (clearance + half_width)});
    if (made.proof.holds) return made;
  }
  refuse(
      "No network of {} could be proved to stay on that side. Use float64, or raise `max_boxes`.",
      counted(pieces, "piece"));
}

// The samples must be far finer than the answer, which is known only once they are.
Candidate least_error(const Specification& task, std::size_t pieces) {
  const Rows glimpse =
      task.function ? task.draw(64, {task.claim.seed, Stream::points}) : task.table;
  const double height = task.claim.relative ? 1 : std::max(height_of({{}, glimpse.y}), 1e-280);
  for (double guess = height;;) {
    const Curve curve = task.function ? sample_curve(task, {guess}) : sorted_rows(task.table);
    const double clearance = 2 * curve.chord_error + 1e-12 * height;
    Tracer tracer(task, curve, clearance);
    const double wide = task.claim.relative ? 1e3 : 2 * height_of(curve) + 1e-200;
    std::optional<Polyline> path = tracer.trace(wide, pieces);
    if (!path) tracer.refuse_corridor();
    const double reached = tracer.tighten(*path, wide, pieces);
    if (!task.function || reached > guess / 2 || guess < 1e-11 * height) {
      return task.claim.side == Side::both ? candidate_from(task, *path)
                                           : on_its_side(task, curve, clearance, reached, pieces);
    }
    guess = std::max(reached, guess / 1000);
  }
}

// What an attempt aims for. Each failed proof makes the next attempt more careful.
struct ErrorBudget {
  double allowed = 0;  // The largest error at any one place.
  double ramp = 0;     // The width over which a jump is crossed.
  double reserve = 0;  // The part of `allowed` kept for rounding and for the proof.
};

ErrorBudget first_aim(const Specification& task) {
  const double tolerance = *task.claim.tolerance;
  double jumps = 0;
  for (const Jump& jump : task.jumps) jumps += jump.size;
  ErrorBudget aim{tolerance};
  // An error that swings between its extremes has a mean size of about 0.6 of them.
  if (task.norm == Norm::l1) aim.allowed *= (jumps > 0 ? 0.9 : 1.5) / task.volume();
  if (jumps > 0) aim.ramp = std::min(0.7 * tolerance / jumps, 0.01 * task.volume());
  aim.reserve = (task.evidence == Evidence::conditional ? 0.05 : 1e-9) * aim.allowed;
  return aim;
}

// In float32, each piece adds a rounding of the function's size to the bound.
std::size_t piece_limit(const Specification& task) {
  if (task.claim.precision == Precision::float64 || task.norm == Norm::l1) return most_pieces;
  const double height =
      task.claim.relative ? 1 : height_of({{}, task.draw(64, {task.claim.seed, Stream::points}).y});
  return static_cast<std::size_t>(
      std::clamp<double>(*task.claim.tolerance / (0x1p-24 * height), 1, most_pieces));
}

ErrorBudget next_aim(const Specification& task, ErrorBudget aim, const Curve& curve,
                     const Candidate& failed) {
  double rounding = task.rounding(failed.network);
  if (task.claim.relative)
    rounding /= Interval(std::ranges::min(curve.y), std::ranges::max(curve.y)).least();
  aim.reserve = std::max(2 * aim.reserve, rounding > 0 ? 1.2 * rounding : 1e-3 * aim.allowed);
  if (task.norm == Norm::l1) {
    aim.allowed *= 0.8;
    aim.ramp *= 0.8;
  }
  return aim;
}

}  // namespace

Candidate build_optimal(const Specification& task, const ApproximateOptions& options) {
  if (options.pieces) return least_error(task, *options.pieces);
  ErrorBudget aim = first_aim(task);
  std::vector<double> marks;
  std::optional<Candidate> best;
  for (int attempt = 0; attempt < 12; ++attempt) {
    const auto [allowed, ramp, reserve] = aim;
    const Curve curve = task.function
                            ? sample_curve(task, {allowed, ramp, marks, piece_limit(task)})
                            : sorted_rows(task.table);
    const double margin = curve.chord_error + reserve + narrowest(task, curve);
    const double half_width = (task.claim.side == Side::both ? allowed : allowed / 2) - margin;
    Tracer tracer(task, curve, margin);
    if (half_width < 0.05 * allowed && best) break;
    if (half_width < 100 * narrowest(task, curve))
      refuse("The tolerance {:g} is too small for doubles beside the function's size. Raise it.",
             *task.claim.tolerance);
    std::optional<Polyline> path = tracer.trace(half_width, most_pieces);
    if (!path) tracer.refuse_corridor();
    // A narrow corridor may follow a slight jump with a piece too steep for doubles.
    if (attempt < 2 || task.norm == Norm::l1 || task.claim.precision == Precision::float32)
      tracer.tighten(*path, half_width, path->pieces());
    Candidate made = candidate_from(task, *path);
    if (made.proof.holds) {
      if (task.norm == Norm::sup) made.least_pieces = least_pieces(task, curve, allowed);
      return made;
    }

    const bool out_of_budget = made.proof.exhausted && !made.proof.refuted;
    if (!made.proof.worst.empty()) marks.push_back(made.proof.worst[0]);
    aim = next_aim(task, aim, curve, made);
    if (!best || made.proof.upper < best->proof.upper) best = std::move(made);
    if (out_of_budget) break;
  }
  return std::move(*best);
}

Candidate build_uniform(const Specification& task, const ApproximateOptions& /*options*/) {
  const Curve rows = sorted_rows(task.table);
  Polyline table;
  for (std::size_t i = 0; i < rows.x.size(); ++i) {
    if (i > 0 && rows.x[i] == rows.x[i - 1]) continue;
    table.x.push_back(rows.x[i]);
    table.y.push_back(rows.y[i]);
  }
  if (!task.claim.lipschitz && task.function && !task.function->is_formula())
    refuse("The uniform method needs the callable's Lipschitz constant. Give it.");
  double steepest = task.claim.lipschitz.value_or(0);
  if (!task.claim.lipschitz)
    steepest = task.function ? steepest_slope(*task.function, task.whole()) : table.steepest();
  const Interval range = task.whole().sides[0];
  const double allowed = *task.claim.tolerance / (task.norm == Norm::l1 ? range.width() : 1);
  const double width = std::max(std::ceil(steepest * range.width() / allowed * (1 - 1e-12)), 1.0);
  if (width > most_pieces) {
    refuse(
        "With slopes of up to {:g}, the uniform method needs {:g} units, past the limit of {}. Use "
        "`method=optimal`.",
        steepest, width, most_pieces);
  }
  Polyline path;
  for (std::size_t k = 0; k <= static_cast<std::size_t>(width); ++k) {
    const double x = std::lerp(range.lo, range.hi, static_cast<double>(k) / width);
    if (k > 0 && x <= path.x.back()) continue;
    path.x.push_back(x);
    path.y.push_back(task.function ? task.function->value({&x, 1})
                                   : static_cast<double>(table.at(x)));
  }
  return candidate_from(task, path);
}

}  // namespace rankstream::approximation
