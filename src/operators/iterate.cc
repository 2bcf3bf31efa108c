#include "operators/iterate.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>

#include "core/require.h"
#include "linalg/factorize.h"
#include "linalg/parallel.h"
#include "operators/checks.h"

namespace rankstream {
namespace operators {
namespace {

struct Iterate {
  Matrix point;
  Matrix image;
  std::vector<double> residual;  // In the metric.
  double size = 0;               // Of the residual.
};

// Type II: the combination of recent images whose residuals nearly cancel.
class Anderson {
 public:
  explicit Anderson(std::size_t memory) : memory_(memory) {}

  [[nodiscard]] bool is_ready() const { return !changes_.empty(); }
  void forget() { changes_.clear(); }

  void remember(const Iterate& before, const Iterate& after) {
    if (memory_ == 0) return;
    if (changes_.size() == memory_) changes_.pop_back();
    Change change{linalg::difference(after.image, before.image), after.residual};
    linalg::mix(1, change.residual, -1, before.residual);
    // Where the residual hardly changes, its rounding errors must not be extrapolated.
    change.ridge = 1e-14 * before.size * before.size;
    changes_.push_front(std::move(change));
    for (const Change& older : changes_)
      changes_[0].products.push_back(linalg::inner(changes_[0].residual, older.residual));
  }

  [[nodiscard]] Matrix propose(const Iterate& now) const {
    const std::size_t count = changes_.size();
    Matrix gram{count, count};
    std::vector<double> weights(count);
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t j = i; j < count; ++j) gram(i, j) = gram(j, i) = changes_[i].products[j - i];
      gram(i, i) += changes_[i].ridge;
      weights[i] = linalg::inner(changes_[i].residual, now.residual);
    }
    Matrix point = now.image;
    if (!std::isfinite(linalg::length(gram.values))) return point;
    linalg::PositiveSolver(gram, 1e-13).solve(weights.data(), 1);
    for (std::size_t i = 0; i < count; ++i)
      linalg::mix(1, point.values, -weights[i], changes_[i].image.values);
    return point;
  }

 private:
  struct Change {
    Matrix image;
    std::vector<double> residual;
    double ridge = 0;
    std::vector<double> products = {};  // With its own residual, and those of the older changes.
  };

  std::size_t memory_;
  std::deque<Change> changes_;  // The newest first.
};

std::vector<double> in_metric(std::vector<double> values, const Matrix* metric) {
  if (metric == nullptr) return values;
  std::vector<double> mapped(metric->rows);
  linalg::apply(*metric, values, mapped);
  return mapped;
}

}  // namespace

void check_solve_options(const SolveOptions& options, const Matrix& start) {
  require_not_negative(options.tolerance, "--tolerance");
  require_count(options.max_iterations, "--max-iterations", 1'000'000'000'000);
  require(options.anderson, "--anderson", "at most 100", [](std::size_t n) { return n <= 100; });
  require_usable(start, "start");
}

SolveReport iterate(const MatrixMap& step, Matrix start, const SolveOptions& options,
                    std::size_t memory, const Matrix* metric) {
  SolveReport report{.tolerance = options.tolerance};
  const auto visit = [&](Matrix point) {
    ++report.evaluations;
    Matrix image = step(point);
    std::vector<double> residual = in_metric(linalg::difference(point, image).values, metric);
    const double size = linalg::length(residual);
    return Iterate{std::move(point), std::move(image), std::move(residual), size};
  };
  Monitor monitor(options.on_progress);
  Anderson anderson(memory);
  Iterate now = visit(std::move(start));
  const double first_size = now.size;
  double leaps = 0;
  for (bool leapt = false;; ++report.iterations) {
    if (!std::isfinite(now.size) || now.size > 1e30 * first_size) {
      throw DivergedError(
          fmt::format("The iteration diverged at step {}: the residual reached {:g}. Lower the "
                      "step, or scale the data.",
                      report.iterations, now.size));
    }
    const double scale =
        linalg::length(metric != nullptr ? in_metric(now.point.values, metric) : now.point.values);
    report.error = now.size > 0 ? now.size / std::max(scale, first_size) : 0;
    // A leap is a mixture of points, so it is neither sparse nor feasible. A plain step ends the
    // run.
    const bool met = report.error <= options.tolerance;
    const bool cancelled = !monitor.report({"solving", report.iterations, 0, {}, report.error});
    if (!leapt && (met || cancelled || report.iterations == options.max_iterations)) break;

    leapt =
        anderson.is_ready() && !met && !cancelled && report.iterations + 1 < options.max_iterations;
    Iterate next;
    if (leapt) {
      // A plain step of an averaged map never raises the residual, so neither may a leap. The
      // second bound is summable, which keeps the convergence of plain steps.
      next = visit(anderson.propose(now));
      leapt = next.size <= now.size && next.size <= 1e6 * first_size / std::pow(leaps + 1, 1.01);
      if (!leapt) anderson.forget();
    }
    if (!leapt) next = visit(now.image);
    leaps += leapt ? 1 : 0;
    anderson.remember(now, next);
    now = std::move(next);
  }
  report.tolerance_met = report.error <= options.tolerance;
  if (report.tolerance_met == false)
    report.stop = monitor.cancelled() ? Stop::cancelled : Stop::iteration_limit;
  report.residual = now.size;
  report.solution = std::move(now.point);
  return report;
}

void conclude(const Operator& op, SolveReport& report) {
  if (op.solution) report.solution = op.solution(report.solution);
  if (op.objective) report.objective = op.objective(report.solution);
}

}  // namespace operators

SolveReport solve(const Operator& op, const Matrix& start, const SolveOptions& options) {
  const Stopwatch stopwatch;
  const linalg::Threads threads(options.threads);
  operators::check_solve_options(options, start);
  operators::require_shape(start, op.rows, op.columns, "start");
  // Without convexity, acceleration is as content with a saddle as with a minimum.
  SolveReport report =
      operators::iterate(op, start, options, options.anderson.value_or(op.convex ? 10 : 0));
  if (op.contraction && *op.contraction < 1) {
    const double rounding = 1e-15 * linalg::length(report.solution.values);
    report.distance_bound = (report.residual + rounding) / (1 - *op.contraction);
  }
  operators::conclude(op, report);
  report.seconds = stopwatch.seconds();
  return report;
}

}  // namespace rankstream
