#include "numerics/operators/report.h"

#include "io/envelope.h"

namespace rankstream::operators {

using io::Json;
using io::json_of;

Json to_json(const SolveReport& report, const Operator& op) {
  Json json = io::verdict_json(report);
  json.update(RANKSTREAM_JSON(report.stop, op.alpha, op.contraction, report.iterations,
                              report.evaluations, report.residual, report.objective,
                              report.distance_bound, report.seconds, report.warnings));
  json.update({{"shape", {report.solution.rows, report.solution.columns}}});
  if (const auto& trip = report.excursion) {
    json.update({{"left_domain_at", json_of(trip->left_domain_at)},
                 {"domain_distance", trip->domain_distance},
                 {"drift_bound", json_of(trip->drift_bound)},
                 {"original_residual", json_of(trip->original_residual)}});
  }
  return json;
}

Json lasting_report(const LowRankOperator::Contents& op) {
  const ConvertReport& report = op.report;
  Json json = io::verdict_json(report);
  json.update(RANKSTREAM_JSON(
      report.scope, report.form, report.rank, report.rank_lower_bound, report.points,
      report.checked_points, report.net_radius, report.worst_slice_error, report.measured_error,
      report.relative_error, report.growth, report.alpha, report.original_contraction,
      report.contraction_estimated, report.fixed_point_bound));
  json.update({{"shape", {op.atoms.left.rows, op.atoms.right.rows}}});
  return json;
}

Json full_report(const LowRankOperator::Contents& op) {
  const ConvertReport& report = op.report;
  Json json = lasting_report(op);
  json.update(RANKSTREAM_JSON(report.seconds, report.step_seconds_before, report.step_seconds_after,
                              report.break_even_steps, report.warnings));
  return json;
}

}  // namespace rankstream::operators
