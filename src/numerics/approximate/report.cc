#include "numerics/approximate/report.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "io/envelope.h"
#include "model/bounds.h"
#include "model/polyline.h"

namespace rankstream::approximation {

namespace {

// A proof is of exact arithmetic, but users check a bound by evaluating the network in doubles.
void cover_evaluation(const Specification& task, const model::Model& network,
                      ApproximateReport& report) {
  const Claim& claim = task.claim;
  const double tolerance = claim.tolerance.value_or(unbounded);
  const double by_layers = model::rounding_bound(network, task.domain, Precision::float64);
  if (const double covered = (Interval(report.error) + by_layers).hi;
      !claim.relative && covered <= tolerance) {
    report.error = covered;
    return;
  }
  if (task.verifies) return;
  // The proof has allowed for the polyline, on which `predict` interpolates and then rounds once.
  constexpr double unit = std::numeric_limits<double>::epsilon();
  if (const auto line = model::to_polyline(network, task.domain[0])) {
    const double height = std::max(-std::ranges::min(line->y), std::ranges::max(line->y));
    report.error = (report.error + unit * Interval(claim.relative ? 1 + report.error : height)).hi;
  } else {
    report.error = (Interval(report.error) + by_layers).hi;
    report.rounding = by_layers;
  }
  if (report.error > tolerance) report.tolerance_met = false;
}

}  // namespace

std::size_t hidden_units(const std::vector<Layer>& layers) {
  std::size_t units = 0;
  for (std::size_t i = 1; i < layers.size(); ++i) units += layers[i].inputs;
  return units;
}

ApproximateReport judged(const Specification& task, const Network& network, const Proof& proof) {
  const Claim& claim = task.claim;
  ApproximateReport report{.network = network,
                           .tolerance = claim.tolerance,
                           .error = proof.upper,
                           .evidence = task.evidence,
                           .scope = task.scope(),
                           .norm = task.norm,
                           .lower_bound = proof.lower,
                           .rounding = task.rounding(network.contents()),
                           .boxes = proof.boxes,
                           .out_of_budget = proof.exhausted,
                           .units = hidden_units(network.layers()),
                           .lipschitz = model::lipschitz_bound(network.contents(), task.domain)};
  if (claim.tolerance) report.tolerance_met = proof.holds;
  if (claim.precision == Precision::float64 && task.norm == Norm::sup)
    cover_evaluation(task, network.contents(), report);
  if (proof.refuted && !proof.worst.empty()) report.counterexample = proof.worst;
  if (const auto line = model::to_polyline(network.contents(), task.domain[0])) {
    report.pieces = line->pieces();
    double narrowest = unbounded;
    for (std::size_t i = 0; i < line->pieces(); ++i)
      narrowest = std::min(narrowest, line->x[i + 1] - line->x[i]);
    report.lipschitz = std::min((line->steepest() + 2 * line->slop / narrowest) * (1 + 1e-15),
                                report.lipschitz.value_or(unbounded));
  }
  if (claim.loss_lipschitz) report.risk_bound = (Interval(*claim.loss_lipschitz) * report.error).hi;
  return report;
}

io::Json to_json(const ApproximateReport& report, const Claim& claim,
                 const std::vector<Variable>& domain) {
  using io::Json;
  Json json = io::verdict_json(report);
  json.update(RANKSTREAM_JSON(report.scope, report.norm, claim.relative, claim.side,
                              claim.precision, report.lower_bound, report.rounding, report.boxes,
                              report.out_of_budget, report.units, report.pieces,
                              report.pieces_lower_bound, report.lipschitz, report.risk_bound));
  json.update({{"counterexample", Json()},
               {"method", report.method ? Json(name_of(*report.method)) : Json()}});
  if (!std::isfinite(report.error)) json["error"] = nullptr;
  for (std::size_t i = 0; report.counterexample && i < domain.size(); ++i)
    json["counterexample"][domain[i].name] = (*report.counterexample)[i];
  return json;
}

bool is_undecided(const io::Json& report) {
  return report.at("tolerance_met") == false && report.at("counterexample").is_null() &&
         report.at("lower_bound") <= report.at("tolerance") && report.at("evidence") != "measured";
}

}  // namespace rankstream::approximation
