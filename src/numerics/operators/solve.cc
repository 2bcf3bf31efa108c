#include <algorithm>

#include "core/monitor.h"
#include "linalg/parallel.h"
#include "numerics/operators/checks.h"
#include "numerics/operators/coefficients.h"
#include "numerics/operators/iterate.h"

namespace rankstream {
namespace {

// Turns the last iterate into the solution, and takes its objective.
void conclude(const Operator& op, SolveReport& report) {
  if (op.solution) report.solution = op.solution(report.solution);
  if (op.objective) report.objective = op.objective(report.solution);
}

void judge_excursion(const LowRankOperator::Contents& op, double summed_distance,
                     double last_distance, bool plain, SolveReport& report) {
  const ConvertReport& converted = op.report;
  Excursion& trip = *report.excursion;
  const double error = converted.error + converted.growth * last_distance;
  if (op.original)
    trip.original_residual =
        linalg::distance(report.solution.values, (*op.original)(report.solution).values);
  if (converted.original_contraction && !converted.contraction_estimated) {
    report.distance_bound = trip.original_residual.value_or(report.residual + error) /
                            (1 - *converted.original_contraction);
  }
  if (trip.original_residual >
      1.01 * (report.residual + error) + 1e-12 * linalg::length(report.solution.values)) {
    report.warnings.push_back(fmt::format(
        "At the solution the original's residual is {:.3g}, more than the error of {:.3g} allows. "
        "The samples missed this place, or the problem has changed. Convert it again.",
        *trip.original_residual, error));
    plain = false;
  }
  if (plain && op.nonexpansive) {
    trip.drift_bound = static_cast<double>(report.iterations) * converted.error +
                       converted.growth * (summed_distance - last_distance);
  }
  if (!trip.left_domain_at) return;
  report.warnings.push_back(
      fmt::format("The iterates left the domain at step {}, by up to {:.3g}, where the operator's "
                  "error may reach {:.3g} in place of {:.3g}. Convert on a domain that holds them.",
                  *trip.left_domain_at, trip.domain_distance,
                  converted.error + converted.growth * trip.domain_distance, converted.error));
}

}  // namespace

SolveReport solve(const Operator& op, const Matrix& start, const SolveOptions& options) {
  const Stopwatch stopwatch;
  const linalg::Threads threads(options.threads);
  operators::check_solve_options(options, start);
  operators::require_shape(start, op.rows, op.columns, "start");
  // Without convexity, acceleration is as content with a saddle as with a minimum.
  operators::Iteration plan{.memory = options.anderson.value_or(op.convex ? 10 : 0),
                            .goal = options.tolerance};
  if (!op.solution) plan.merit = op.objective;
  const double gap = 1 - op.contraction.value_or(1);
  // With a slow contraction, a small residual is still far from the fixed point.
  if (gap > 0 && options.tolerance <= 1e-8)
    plan.goal = std::min(plan.goal, std::max(1e-5 * gap, 1e-15));
  SolveReport report = operators::iterate(op, start, options, plan);
  const double size = linalg::length(report.solution.values);
  if (gap > 0) report.distance_bound = (report.residual + 1e-15 * size) / gap;
  if (report.distance_bound > 0.01 * size && report.tolerance_met == true && gap < 1e-4) {
    report.warnings.push_back(fmt::format(
        "The problem is so ill-conditioned that the solution may be {:.3g} from the true one, "
        "beside a norm of {:.3g}. Scale the columns alike, or use douglas_rachford.",
        *report.distance_bound, size));
  }
  conclude(op, report);
  report.seconds = stopwatch.seconds();
  return report;
}

SolveReport solve(const LowRankOperator& op, const Matrix& start, const SolveOptions& options) {
  using namespace operators;
  const Stopwatch stopwatch;
  const linalg::Threads threads(options.threads);
  const LowRankOperator::Contents& own = op.contents();
  check_solve_options(options, start);
  require_shape(start, own.atoms.left.rows, own.atoms.right.rows, "start");
  if (own.maps_solution && !own.original) {
    refuse(
        "This operator came from a Douglas-Rachford step, whose fixed point only the original can "
        "turn into the solution. Load it with its original.");
  }

  std::optional<Coefficients> small;
  if (own.report.form != Form::projected) small.emplace(own, start);
  Excursion trip;
  const double start_distance = op.distance_from_domain(start);
  const double extent = own.region.extent();
  std::size_t visits = 0;
  double summed_distance = 0;
  double last_distance = 0;
  const auto step = [&](const Matrix& x) {
    if (!small) last_distance = op.distance_from_domain(x);
    Matrix next = small ? small->step(x, last_distance) : op(x);
    // The atoms are inexact, so iterates never stay in a thin box exactly.
    if (own.report.growth * last_distance > 0.01 * own.report.error && !trip.left_domain_at)
      trip.left_domain_at = visits;
    // Far outside, interpolation gives a constant residual, and the iterates would never stop.
    if (own.report.form == Form::shepard && last_distance > start_distance + 5 * extent) {
      refuse<DivergedError>(
          "By step {} the iterates had run {:.3g} out of the operator's domain, which "
          "holds no fixed point of it. Convert on a domain that holds the solution, at "
          "a smaller tolerance, or with `form=quadratic`.",
          visits, last_distance);
    }
    trip.domain_distance = std::max(trip.domain_distance, last_distance);
    summed_distance += last_distance;
    ++visits;
    return next;
  };
  const std::size_t memory = options.anderson.value_or(0);
  SolveReport report = iterate(
      step, small ? small->origin() : start, options,
      {.memory = memory, .goal = options.tolerance, .metric = small ? &small->metric() : nullptr});
  if (small) report.solution = small->expand(report.solution, start);
  report.excursion = trip;
  judge_excursion(own, summed_distance, last_distance, memory == 0, report);
  if (own.original) conclude(*own.original, report);
  report.seconds = stopwatch.seconds();
  return report;
}

}  // namespace rankstream
