#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/require.h"
#include "linalg/dense.h"
#include "linalg/parallel.h"
#include "numerics/operators/checks.h"
#include "numerics/operators/domain.h"
#include "rankstream/solve.h"

namespace rankstream {
namespace {

void set_length(Matrix& matrix, double wanted) {
  const double size = linalg::length(matrix.values);
  if (size > 0) linalg::mix(wanted / size, matrix.values, 0, matrix.values);
}

// Random pairs in many dimensions see only the mean curvature. Power iteration finds the extremes.
class PairSearch {
 public:
  PairSearch(const Operator& op, const ProbeOptions& options)
      : op_(op), options_(options), monitor_(options.on_progress) {
    found_.alpha = op.alpha.value_or(1);
  }

  Averagedness run(const Matrix& center, double radius) && {
    constexpr std::array reaches{0.5, 0.05, 0.002};
    for (std::size_t round = 0; found_.pairs < options_.points; ++round) {
      Random random(options_.seed, Stream::probes, round);
      const auto draw = [&](double size) {
        Matrix direction{center.rows, center.columns};
        random.fill(direction.values);
        set_length(direction, size);
        return direction;
      };
      base_ = draw(radius / 2);
      linalg::mix(1, base_.values, 1, center.values);
      base_image_ = op_(base_);
      const double reach = radius * reaches[round % reaches.size()];
      steepest_ = 0;
      Matrix direction = draw(reach);
      for (int i = 0; i < 8 && found_.pairs < options_.points; ++i)
        direction = try_pair(std::move(direction), reach, false);
      direction = draw(reach);
      for (int i = 0; i < 24 && found_.pairs < options_.points; ++i)
        direction = try_pair(std::move(direction), reach, true);
    }
    return std::move(found_);
  }

 private:
  // Returns the next direction: toward the steepest change of the residual, or away from it.
  Matrix try_pair(Matrix direction, double reach, bool away) {
    monitor_.require({"testing pairs", found_.pairs++, options_.points});
    Matrix other = base_;
    linalg::mix(1, other.values, 1, direction.values);
    const Matrix moved = linalg::difference(other, base_);
    const Matrix change = linalg::difference(moved, linalg::difference(op_(other), base_image_));
    const double apart = linalg::length(moved.values);
    const double size = linalg::length(change.values);
    if (!std::isfinite(size))
      refuse("The operator gave NaN or infinity near the center. Test a smaller radius.");
    if (apart == 0) return direction;
    Matrix mapped = moved;
    linalg::mix(1, mapped.values, -1 / found_.alpha, change.values);
    const double expansion = linalg::length(mapped.values) / apart;
    const double rounding = 1e-12 *
                            (linalg::length(other.values) + linalg::length(base_image_.values)) /
                            (apart * found_.alpha);
    const bool offends = expansion > 1 + rounding;
    if (std::pair(offends, expansion) > std::pair(!found_.holds, found_.expansion) ||
        found_.first.rows == 0) {
      found_ = {found_.alpha, !offends, expansion, base_, std::move(other), found_.pairs};
    }
    steepest_ = std::max(steepest_, size / apart);
    if (size == 0) return direction;
    linalg::mix(away ? 1 : 0, direction.values, (away ? -0.9 : 1) / steepest_, change.values);
    set_length(direction, reach);
    return direction;
  }

  const Operator& op_;
  const ProbeOptions& options_;
  Monitor monitor_;
  Averagedness found_;
  Matrix base_;
  Matrix base_image_;
  double steepest_ = 0;
};

}  // namespace

Averagedness averagedness(const Operator& op, const Matrix& center, double radius,
                          const ProbeOptions& options) {
  operators::require_usable(center, "center");
  require_positive(radius, "radius");
  require_count(options.points, "points");
  require(op.alpha, "alpha", "above 0 and at most 1",
          [](double alpha) { return alpha > 0 && alpha <= 1; });
  const linalg::Threads threads(options.threads);
  return PairSearch(op, options).run(center, radius);
}

ResidualDistance residual_distance(const Operator& a, const Operator& b, const Domain& domain,
                                   const ProbeOptions& options) {
  operators::check_domain(domain, a);
  require_count(options.points, "points", 1'000'000);
  const linalg::Threads threads(options.threads);
  Monitor monitor(options.on_progress);
  std::vector<Matrix> points =
      operators::points_of(domain, a, options.points, options.seed, monitor);
  ResidualDistance found;
  for (Matrix& point : points) {
    monitor.require({"measuring", found.points++, points.size()});
    const double apart = linalg::distance(a(point).values, b(point).values);
    if (!std::isfinite(apart))
      refuse("An operator gave NaN or infinity at point {} of the domain. Shrink the domain.",
             found.points);
    if (apart > found.distance || found.points == 1)
      found = {apart, std::move(point), found.points};
  }
  return found;
}

}  // namespace rankstream
