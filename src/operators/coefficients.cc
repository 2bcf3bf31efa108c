#include "operators/coefficients.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/monitor.h"
#include "linalg/factorize.h"
#include "linalg/parallel.h"
#include "operators/checks.h"
#include "operators/iterate.h"

namespace rankstream {
namespace operators {
namespace {

// The Gram matrix of the rows of `leading`, followed by the atoms.
Matrix joint_gram(const Matrix& leading, const Atoms& atoms) {
  const std::size_t first = leading.rows;
  const Matrix own = linalg::gram(linalg::Block(leading).t());
  const Matrix across = atoms.measure_rows(leading);
  const Matrix among = atoms.gram();
  Matrix gram{first + atoms.count(), first + atoms.count()};
  for (std::size_t i = 0; i < gram.rows; ++i) {
    for (std::size_t j = i; j < gram.rows; ++j) {
      if (i >= first) {
        gram(i, j) = among(i - first, j - first);
      } else {
        gram(i, j) = j < first ? own(i, j) : across(i, j - first);
      }
      gram(j, i) = gram(i, j);
    }
  }
  return gram;
}

void judge_excursion(const LowRankOperator::Contents& op, double summed_distance, bool plain,
                     SolveReport& report) {
  const ConvertReport& converted = op.report;
  Excursion& trip = *report.excursion;
  const double error = converted.error + converted.growth * trip.last_distance;
  if (op.original)
    trip.original_residual =
        linalg::distance(report.solution.values, (*op.original)(report.solution).values);
  if (converted.contraction && !converted.contraction_estimated) {
    report.distance_bound =
        trip.original_residual.value_or(report.residual + error) / (1 - *converted.contraction);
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
                       converted.growth * (summed_distance - trip.last_distance);
  }
  if (!trip.left_at) return;
  report.warnings.push_back(
      fmt::format("The iterates left the domain at step {}, by up to {:.3g}, where the operator's "
                  "error may reach {:.3g} in place of {:.3g}. Convert on a domain that holds them.",
                  *trip.left_at, trip.worst_distance,
                  converted.error + converted.growth * trip.worst_distance, converted.error));
}

}  // namespace

Coefficients::Coefficients(const LowRankOperator::Contents& op, const Matrix& start)
    : op_(op), gram_(joint_gram({1, start.values.size(), start.values}, op.atoms)) {
  // The start may be of any size beside the unit atoms, so it is scaled while the root is taken.
  std::vector<double> scales(gram_.rows, 1);
  scales[0] = gram_(0, 0) > 0 ? 1 / std::sqrt(gram_(0, 0)) : 1;
  metric_ = gram_;
  linalg::scale_rows(metric_, scales);
  linalg::scale_columns(metric_, scales);
  metric_ = linalg::eigensystem(metric_).power(0.5);
  scales[0] = 1 / scales[0];
  linalg::scale_columns(metric_, scales);

  const Region::Layout& layout = op.region.layout();
  Matrix leading{2, start.values.size()};
  std::ranges::copy(
      layout.center.values,
      std::ranges::copy(linalg::difference(start, layout.center).values, leading.values.begin())
          .out);
  offset_gram_ = joint_gram(leading, op.atoms);
  anchor_products_ = {layout.anchors.rows, offset_gram_.rows};
  linalg::multiply(layout.anchors, linalg::Block(leading).t(), anchor_products_.values.data(),
                   anchor_products_.columns);
  for (std::size_t j = 0; j < layout.anchors.rows; ++j) {
    std::ranges::copy(op.atoms.measure(linalg::row(layout.anchors, j)), &anchor_products_(j, 2));
  }
}

Matrix Coefficients::origin() const {
  Matrix z{1, gram_.rows};
  z(0, 0) = 1;
  return z;
}

Matrix Coefficients::step(const Matrix& z, double& distance) const {
  std::vector<double> parts{z(0, 0)};
  parts.insert(parts.end(), z.values.begin(), z.values.end());
  parts[1] -= 1;
  Bearings bearings{std::vector<double>(anchor_products_.rows)};
  linalg::apply(anchor_products_, parts, bearings.along);
  for (std::size_t i = 0; i < parts.size(); ++i) {
    bearings.square += parts[i] * linalg::inner(linalg::row(offset_gram_, i), parts);
    bearings.rounding += 1e-13 * parts[i] * parts[i] * offset_gram_(i, i);
  }
  const Region::Place place = op_.region.locate(bearings);
  distance = place.distance;

  std::vector<double> residual(gram_.rows);
  if (op_.report.form == Form::shepard) {
    residual = op_.interpolate(bearings, place);
  } else {
    linalg::apply(gram_, z.values, residual);
    residual = op_.slope(std::span(residual).subspan(1));
  }
  Matrix next = z;
  next(0, 0) *= 1 - op_.decay;
  linalg::mix(1 - op_.decay, std::span(next.values).subspan(1), -1, residual);
  return next;
}

Matrix Coefficients::expand(const Matrix& z, Matrix start) const {
  op_.atoms.add(z(0, 0), start, 1, std::span(z.values).subspan(1));
  return start;
}

}  // namespace operators

SolveReport solve(const LowRankOperator& op, const Matrix& start, const SolveOptions& options) {
  using namespace operators;
  const Stopwatch stopwatch;
  const linalg::Threads threads(options.threads);
  const LowRankOperator::Contents& own = op.contents();
  check_solve_options(options, start);
  require_shape(start, own.atoms.left.rows, own.atoms.right.rows, "start");

  std::optional<Coefficients> small;
  if (own.report.form != Form::projected) small.emplace(own, start);
  Excursion trip;
  const double start_distance = op.distance_from_domain(start);
  const double extent = own.region.extent();
  std::size_t visits = 0;
  double summed_distance = 0;
  const auto step = [&](const Matrix& x) {
    if (!small) trip.last_distance = op.distance_from_domain(x);
    Matrix next = small ? small->step(x, trip.last_distance) : op(x);
    // The atoms are inexact, so iterates never stay in a thin box exactly.
    if (own.report.growth * trip.last_distance > 0.01 * own.report.error && !trip.left_at)
      trip.left_at = visits;
    // Far outside, interpolation gives a constant residual, and the iterates would never stop.
    if (own.report.form == Form::shepard && trip.last_distance > start_distance + 5 * extent) {
      throw DivergedError(
          fmt::format("By step {} the iterates had run {:.3g} out of the operator's domain, which "
                      "holds no fixed point of it. Convert on a domain that holds the solution, at "
                      "a smaller tolerance, or with --form quadratic.",
                      visits, trip.last_distance));
    }
    trip.worst_distance = std::max(trip.worst_distance, trip.last_distance);
    summed_distance += trip.last_distance;
    ++visits;
    return next;
  };
  const std::size_t memory = options.anderson.value_or(0);
  SolveReport report = iterate(
      step, small ? small->origin() : start, options,
      {.memory = memory, .goal = options.tolerance, .metric = small ? &small->metric() : nullptr});
  if (small) report.solution = small->expand(report.solution, start);
  report.excursion = trip;
  judge_excursion(own, summed_distance, memory == 0, report);
  if (own.original) conclude(*own.original, report);
  report.seconds = stopwatch.seconds();
  return report;
}

}  // namespace rankstream
