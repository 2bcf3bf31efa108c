#include "numerics/operators/iterate.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>

#include "core/require.h"
#include "linalg/factorize.h"
#include "numerics/operators/checks.h"

namespace rankstream::operators {
namespace {

struct Iterate {
  Matrix point;
  Matrix image;
  std::vector<double> residual;      // In the metric.
  double size = 0;                   // Of the residual.
  std::optional<double> merit = {};  // Of the image.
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

class FixedPointIterator {
 public:
  FixedPointIterator(const MatrixMap& step, Matrix start, const Iteration& plan)
      : step_(step),
        plan_(plan),
        anderson_(plan.memory),
        now_(visit(std::move(start))),
        first_size_(now_.size) {}

  [[nodiscard]] const Iterate& now() const { return now_; }
  [[nodiscard]] std::size_t evaluations() const { return evaluations_; }

  [[nodiscard]] double error(std::size_t iteration) const {
    if (!std::isfinite(now_.size) || now_.size > 1e30 * first_size_) {
      refuse<DivergedError>(
          "The iteration diverged at step {}: the residual reached {:g}. Lower the "
          "step, or scale the data.",
          iteration, now_.size);
    }
    const std::vector<double>& point = now_.point.values;
    const double scale = plan_.metric != nullptr ? linalg::length(in_metric(point, plan_.metric))
                                                 : linalg::length(point);
    return now_.size > 0 ? now_.size / std::max(scale, first_size_) : 0;
  }

  // Returns whether it leapt.
  bool advance(bool may_leap) {
    Iterate next;
    bool leapt = may_leap && anderson_.is_ready();
    if (leapt) {
      next = visit(anderson_.propose(now_));
      leapt = is_safe(next);
      if (!leapt) anderson_.forget();
    }
    if (!leapt) next = visit(now_.image);
    leaps_ += leapt ? 1 : 0;
    anderson_.remember(now_, next);
    now_ = std::move(next);
    return leapt;
  }

 private:
  Iterate visit(Matrix point) {
    ++evaluations_;
    Matrix image = step_(point);
    std::vector<double> residual = in_metric(linalg::difference(point, image).values, plan_.metric);
    const double size = linalg::length(residual);
    return {std::move(point), std::move(image), std::move(residual), size};
  }

  // A plain step of an averaged map never raises the residual, so neither may a leap. The second
  // bound is summable, which keeps convergence. But where the residual is flat, a leap could still
  // land far off, and only the merit or its length shows that.
  bool is_safe(Iterate& next) {
    const bool falls =
        next.size <= now_.size && next.size <= 1e6 * first_size_ / std::pow(leaps_ + 1, 1.01);
    if (!falls) return false;
    if (!plan_.merit)
      return next.size < 0.99 * now_.size ||
             linalg::distance(next.point.values, now_.point.values) < 100 * now_.size;
    if (!now_.merit) now_.merit = plan_.merit(now_.image);
    next.merit = plan_.merit(next.image);
    return *next.merit <= *now_.merit + 1e-14 * std::abs(*now_.merit);
  }

  const MatrixMap& step_;
  const Iteration& plan_;
  std::size_t evaluations_ = 0;
  double leaps_ = 0;
  Anderson anderson_;
  Iterate now_;
  double first_size_;
};

}  // namespace

void check_solve_options(const SolveOptions& options, const Matrix& start) {
  require_not_negative(options.tolerance, "`tolerance`");
  require_count(options.max_iterations, "`max_iterations`", 1'000'000'000'000);
  require(options.anderson, "`anderson`", "at most 100", [](std::size_t n) { return n <= 100; });
  require_usable(start, "start");
}

SolveReport iterate(const MatrixMap& step, Matrix start, const SolveOptions& options,
                    const Iteration& plan) {
  Monitor monitor(options.on_progress);
  FixedPointIterator walk(step, std::move(start), plan);
  SolveReport report{.tolerance = options.tolerance};
  double halfway_size = 0;
  for (bool leapt = false;; ++report.iterations) {
    report.error = walk.error(report.iterations);
    if (report.iterations == options.max_iterations / 2) halfway_size = walk.now().size;
    // A leap is a mixture of points, so it is neither sparse nor feasible. A plain step ends the
    // run.
    const bool over = !monitor.report({"solving", report.iterations, 0, {}, report.error}) ||
                      report.error <= plan.goal;
    if (!leapt && (over || report.iterations == options.max_iterations)) break;
    leapt = walk.advance(!over && report.iterations + 1 < options.max_iterations);
  }
  report.evaluations = walk.evaluations();
  report.residual = walk.now().size;
  report.solution = walk.now().point;
  report.tolerance_met = report.error <= options.tolerance;
  if (report.tolerance_met == true) return report;
  report.stop = monitor.cancelled() ? Stop::cancelled : Stop::iteration_limit;
  if (report.stop == Stop::iteration_limit && report.iterations >= 100 && report.error > 1e-12 &&
      report.residual > (1 - 1e-6) * halfway_size) {
    report.warnings.emplace_back(
        "The residual has stopped falling, so there may be no fixed point, as when constraints "
        "contradict each other. The last iterate is no solution.");
  }
  return report;
}

}  // namespace rankstream::operators
