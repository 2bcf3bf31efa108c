#include "numerics/approximate/specification.h"

#include <algorithm>
#include <cmath>

#include "linalg/dense.h"
#include "model/bounds.h"
#include "model/exact.h"
#include "model/polyline.h"
#include "numerics/approximate/enclosed_network.h"
#include "numerics/approximate/report.h"

namespace rankstream::approximation {
namespace {

constexpr std::size_t measured_points = 100000;

// The network's values at the points, each within the returned slack of the exact one.
double outputs_at(const model::Model& network, const std::vector<Variable>& domain,
                  const Matrix& points, std::vector<double>& values) {
  const auto line = model::to_polyline(network, domain[0]);
  if (!line) {
    values = model::evaluate_exactly(network, points).values;
    return model::rounding_bound(network, domain, Precision::float64);
  }
  for (const double x : points.values) values.push_back(static_cast<double>(line->at(x)));
  return line->slop + 0x1p-51 * std::max(-std::ranges::min(line->y), std::ranges::max(line->y));
}

Proof check_rows(const Specification& task, const model::Model& network, const Rows& rows,
                 std::optional<Interval> allowed) {
  std::vector<double> values;
  const double slack = outputs_at(network, task.domain, rows.x, values);
  const double rounding = task.rounding(network);
  const Interval band = allowed.value_or(everything);
  const double center = allowed ? band.lo / 2 + band.hi / 2 : 0;
  Proof proof{.upper = 0, .holds = true};
  double furthest = -1;
  double sum = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Interval size = task.claim.relative ? std::abs(rows.y[i]) : 1;
    const Interval exact = (Interval(values[i]) - rows.y[i] + Interval(-slack, slack)) / size;
    const Interval error = exact + Interval(-rounding, rounding) / size;
    sum += error.most();
    proof.upper = std::max(proof.upper, error.most());
    proof.lower = std::max(proof.lower, exact.least());
    proof.holds = proof.holds && band.has(error.lo) && band.has(error.hi);
    if ((error - center).most() <= furthest) continue;
    furthest = (error - center).most();
    proof.refuted = exact.lo > band.hi || exact.hi < band.lo;
    proof.worst.assign(&rows.x.values[i * rows.x.columns],
                       &rows.x.values[i * rows.x.columns] + rows.x.columns);
  }
  if (task.norm == Norm::sup) return proof;
  const double integral = sum / static_cast<double>(values.size()) * task.volume();
  return {.upper = integral, .holds = integral <= band.hi};
}

}  // namespace

void Rows::add(std::span<const double> point, double value) {
  x.columns = point.size();
  x.values.insert(x.values.end(), point.begin(), point.end());
  y.push_back(value);
  ++x.rows;
}

Cell Specification::whole() const {
  Cell cell{domain.size()};
  for (std::size_t i = 0; i < cell.size; ++i) cell.sides.at(i) = {domain[i].lower, domain[i].upper};
  return cell;
}

double Specification::volume() const {
  double product = 1;
  for (const Variable& variable : domain) product *= variable.upper - variable.lower;
  return product;
}

std::optional<Interval> Specification::band(const Trial& trial) const {
  const std::optional<double> tolerance = trial.tolerance ? trial.tolerance : claim.tolerance;
  if (!tolerance) return std::nullopt;
  return Interval(claim.side == Side::above ? 0 : -*tolerance,
                  claim.side == Side::below ? 0 : *tolerance);
}

Rows Specification::draw(std::size_t count, Random random) const {
  Rows rows;
  std::vector<double> point(domain.size());
  for (std::size_t k = 0; k < count; ++k) {
    if (k % 1024 == 0) monitor.require({"sampling", k, count});
    random.fill(point);
    const double spill = norm == Norm::sup && k % 4 == 0 ? 1.4 : 1;
    for (std::size_t i = 0; i < point.size(); ++i) {
      const auto& [name, lower, upper] = domain[i];
      point[i] = std::clamp(lower + (upper - lower) * (1 + spill * point[i]) / 2, lower, upper);
    }
    rows.add(point, function->value(point));
  }
  return rows;
}

double Specification::rounding(const model::Model& network) const {
  return claim.precision == Precision::float32
             ? model::rounding_bound(network, domain, Precision::float32)
             : 0;
}

Proof Specification::check(const model::Model& network, const Trial& trial) const {
  const Enclosed* stand_in = trial.stand_in;
  const double extra = trial.extra;
  if (!function) return check_rows(*this, network, table, band(trial));
  if (evidence == Evidence::measured)
    return check_rows(*this, network, draw(measured_points, {claim.seed, Stream::probes}),
                      band(trial));
  const std::unique_ptr<Enclosed> layers =
      stand_in == nullptr ? enclosed_network(network, domain) : nullptr;
  const bool by_unit = stand_in == nullptr && !model::to_polyline(network, domain[0]);
  const std::size_t affordable = 20'000'000 / (20 + (by_unit ? hidden_units(network.layers()) : 0));
  Theorem theorem{
      *function,         layers ? *layers : *stand_in,        whole(), band(trial), claim.relative,
      rounding(network), claim.max_boxes.value_or(affordable)};
  if (norm == Norm::sup) return prove_everywhere(theorem, monitor);
  if (theorem.band) theorem.band->hi = (Interval(theorem.band->hi) - extra).lo;
  Proof proof = prove_integral(theorem, monitor);
  proof.upper = (Interval(proof.upper) + extra).hi;
  proof.lower = std::max((Interval(proof.lower) - extra).lo, 0.0);
  proof.refuted = proof.lower > claim.tolerance.value_or(unbounded);
  return proof;
}

std::string Specification::scope() const {
  if (!function) return fmt::format("at the table's {}", counted(table.y.size(), "row"));
  if (evidence == Evidence::measured) return fmt::format("at {} random points", measured_points);
  if (evidence == Evidence::proved) return "on the whole domain";
  return fmt::format("on the whole domain, if the function's Lipschitz constant is at most {:g}",
                     claim.lipschitz.value_or(0));
}

}  // namespace rankstream::approximation
