#include "operators/report.h"

#include "io/envelope.h"

namespace rankstream::operators {

using io::Json;
using io::or_null;

Json to_json(const SolveReport& report, const Operator& op) {
  Json json = io::verdict_json(report);
  json.update({{"stop", name_of(report.stop)},
               {"shape", {report.solution.rows, report.solution.columns}},
               {"alpha", or_null(op.alpha)},
               {"contraction", or_null(op.contraction)},
               {"iterations", report.iterations},
               {"evaluations", report.evaluations},
               {"residual", report.residual},
               {"objective", or_null(report.objective)},
               {"distance_bound", or_null(report.distance_bound)},
               {"seconds", report.seconds},
               {"warnings", report.warnings}});
  if (const auto& trip = report.excursion) {
    json.update({{"left_domain_at", or_null(trip->left_domain_at)},
                 {"domain_distance", trip->domain_distance},
                 {"drift_bound", or_null(trip->drift_bound)},
                 {"original_residual", or_null(trip->original_residual)}});
  }
  return json;
}

Json lasting_report(const LowRankOperator::Contents& op) {
  const ConvertReport& report = op.report;
  Json json = io::verdict_json(report);
  json.update({{"scope", report.scope},
               {"form", name_of(report.form)},
               {"shape", {op.atoms.left.rows, op.atoms.right.rows}},
               {"rank", report.rank},
               {"rank_lower_bound", report.rank_lower_bound},
               {"points", report.points},
               {"checked_points", report.checked_points},
               {"net_radius", report.net_radius},
               {"worst_slice_error", report.worst_slice_error},
               {"measured_error", report.measured_error},
               {"relative_error", report.relative_error},
               {"growth", report.growth},
               {"alpha", or_null(report.alpha)},
               {"original_contraction", or_null(report.original_contraction)},
               {"contraction_estimated", report.contraction_estimated},
               {"fixed_point_bound", or_null(report.fixed_point_bound)}});
  return json;
}

Json full_report(const LowRankOperator::Contents& op) {
  const ConvertReport& report = op.report;
  Json json = lasting_report(op);
  json.update({{"seconds", report.seconds},
               {"step_seconds_before", report.step_seconds_before},
               {"step_seconds_after", report.step_seconds_after},
               {"break_even_steps", or_null(report.break_even_steps)},
               {"warnings", report.warnings}});
  return json;
}

}  // namespace rankstream::operators
