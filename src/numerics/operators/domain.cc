#include "numerics/operators/domain.h"

#include <cmath>

#include "core/require.h"
#include "core/shape.h"
#include "io/bytes.h"
#include "linalg/dense.h"
#include "numerics/operators/checks.h"

namespace rankstream::operators {
namespace {

void require_like(const std::vector<Matrix>& all, const Matrix& model, std::string_view noun) {
  for (std::size_t i = 0; i < all.size(); ++i) {
    const std::string name = fmt::format("The domain's {} {}", noun, i + 1);
    require_shape(all[i], model.rows, model.columns, name);
    require_usable(all[i], name);
  }
}

std::vector<Matrix> follow(const Trajectory& path, const Operator& op, std::uint64_t seed,
                           Monitor& monitor) {
  std::vector<Matrix> points;
  for (std::size_t run = 0; run < path.starts; ++run) {
    Matrix point{path.start.rows, path.start.columns};
    if (run > 0) Random(seed, Stream::starts, run).fill(point.values);
    linalg::mix(path.spread, point.values, 1, path.start.values);
    const std::size_t last = path.steps / path.every * path.every;
    for (std::size_t step = 0; step <= last; ++step) {
      monitor.require({"iterating", run * last + step, path.starts * last});
      if (step > 0) point = op(point);
      if (step % path.every != 0) continue;
      if (!std::isfinite(linalg::length(point.values))) {
        refuse<DivergedError>(
            "The trajectory diverged by step {}. Lower the step, or scale the data.", step);
      }
      points.push_back(point);
    }
  }
  return points;
}

}  // namespace

void check_domain(const Domain& domain, const Operator& op) {
  const auto require_own = [&](const Matrix& point, std::string_view name) {
    require_usable(point, name);
    require_shape(point, op.rows, op.columns, name);
  };
  if (const auto* box = std::get_if<Box>(&domain)) {
    require_own(box->center, "The box's center");
    if (box->directions.empty()) refuse("The box has no directions. Give it one or more.");
    require_like(box->directions, box->center, "direction");
    require_positive(box->radius, "The box's radius");
  } else if (const auto* samples = std::get_if<Samples>(&domain)) {
    if (samples->points.empty()) refuse("The domain has no points. Give some.");
    require_own(samples->points[0], "The domain's point 1");
    require_like(samples->points, samples->points[0], "point");
  } else {
    const auto& path = std::get<Trajectory>(domain);
    require_own(path.start, "The trajectory's start");
    require_count(path.steps, "The trajectory's steps");
    require_count(path.every, "The trajectory's every", path.steps);
    require_count(path.starts, "The trajectory's starts");
    require_not_negative(path.spread, "The trajectory's spread");
    io::require_room(entries(Shape{path.steps / path.every + 1, path.starts,
                                   path.start.values.size(), 4 * sizeof(double)}),
                     "The trajectory (see its every)");
  }
}

Matrix random_coordinates(const Box& box, std::size_t count, bool corners, Random random) {
  Matrix coordinates{count, box.directions.size()};
  random.fill(coordinates.values);
  for (std::size_t i = 0; i < count; ++i) {
    for (double& t : linalg::row(coordinates, i))
      t = corners && i % 4 == 3 ? std::copysign(box.radius, t) : t * box.radius;
  }
  return coordinates;
}

Matrix point_at(const Box& box, std::span<const double> coordinates) {
  Matrix point = box.center;
  for (std::size_t j = 0; j < coordinates.size(); ++j)
    linalg::mix(1, point.values, coordinates[j], box.directions[j].values);
  return point;
}

std::vector<Matrix> points_of(const Domain& domain, const Operator& op, std::size_t count,
                              std::uint64_t seed, Monitor& monitor) {
  if (const auto* samples = std::get_if<Samples>(&domain)) return samples->points;
  if (const auto* path = std::get_if<Trajectory>(&domain)) return follow(*path, op, seed, monitor);
  const auto& box = std::get<Box>(domain);
  const Matrix coordinates = random_coordinates(box, count, true, {seed, Stream::probes});
  std::vector<Matrix> points(count);
  for (std::size_t i = 0; i < count; ++i) points[i] = point_at(box, linalg::row(coordinates, i));
  return points;
}

Matrix bare_residual(const Operator& op, const Matrix& point) {
  Matrix residual = op(point);
  linalg::mix(-1, residual.values, 1 - op.decay, point.values);
  if (!std::isfinite(linalg::length(residual.values))) {
    refuse(
        "The operator gave NaN or infinity at a point of the domain. Shrink the domain, or mend "
        "the operator.");
  }
  return residual;
}

}  // namespace rankstream::operators
