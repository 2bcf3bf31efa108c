#include <algorithm>
#include <cmath>
#include <utility>

#include "core/require.h"
#include "core/shape.h"
#include "linalg/dense.h"
#include "linalg/parallel.h"
#include "nets/train/descent.h"
#include "nets/train/train.h"
#include "numerics/operators/domain.h"
#include "numerics/operators/losses.h"
#include "numerics/tensor/decompose.h"
#include "numerics/ulra/spectra.h"
#include "rankstream/solve.h"

namespace rankstream {
namespace streamability {
namespace {

constexpr std::size_t most_points = 64;

std::vector<Matrix> slices_of(const TensorView& stack, std::string_view name) {
  tensor::require_finite(stack, name);
  if (stack.shape.size() != 2 && stack.shape.size() != 3) {
    refuse(
        "{}: has the shape [{}], but must be rows x columns x samples. Flatten each sample to a "
        "matrix.",
        name, shape_text(stack.shape));
  }
  const std::size_t count = stack.shape.size() == 3 ? stack.shape[2] : 1;
  std::vector<Matrix> slices(count, Matrix{stack.shape[0], stack.shape[1]});
  for (std::size_t k = 0; k < slices[0].values.size(); ++k) {
    for (std::size_t i = 0; i < count; ++i) slices[i].values[k] = stack.data[k * count + i];
  }
  return slices;
}

void set_tier(UlraReport& report, bool broken, std::string reason) {
  report.tier = report.verdict == Verdict::streamable ? Tier::streamable : Tier::learnable;
  if (broken) report.tier = Tier::non_learnable;
  report.tier_reason = std::move(reason);
}

// If a residual changes against the move between two points, no step size makes x - step r
// averaged.
void judge_pairs(const std::vector<Matrix>& points, const std::vector<Matrix>& residuals,
                 double rounding, UlraReport& report) {
  std::size_t pairs = 0;
  for (std::size_t i = 0; i < points.size(); ++i) {
    for (std::size_t j = i + 1; j < std::min(points.size(), i + most_points); ++j, ++pairs) {
      const Matrix move = linalg::difference(points[i], points[j]);
      const double slack =
          rounding * linalg::length(move.values) *
          (linalg::length(residuals[i].values) + linalg::length(residuals[j].values));
      if (linalg::inner(move.values, linalg::difference(residuals[i], residuals[j]).values) >=
          -slack)
        continue;
      set_tier(report, true,
               fmt::format("samples {} and {} show that no step size makes the operator averaged",
                           i, j));
      return;
    }
  }
  if (pairs > 0)
    set_tier(report, false,
             fmt::format("none of {} broke averagedness, which does not prove it",
                         counted(pairs, "pair")));
}

Matrix every_number(const model::Parameters& parameters) {
  Matrix all;
  for (const FloatMatrix& layer : parameters.layers) {
    for (std::size_t i = 0; i < layer.rows(); ++i)
      all.values.insert(all.values.end(), layer.view().row(i),
                        layer.view().row(i) + layer.columns());
  }
  return {1, all.values.size(), std::move(all.values)};
}

// Takes full gradients along a run, most of them early, where they change quickest.
struct Snapshots {
  void take(const training::Trainer& trainer) {
    const training::TrainContext& context = trainer.context();
    const std::size_t step = trainer.steps();
    constexpr double intervals = 11;
    constexpr std::size_t most_rows = 20000;
    if (trainer.rank()) saving = 1 / context.costs.share(*trainer.rank());
    const double due = std::pow(static_cast<double>(residuals.size()) / intervals, 3);
    if (static_cast<double>(step) < std::floor(due * static_cast<double>(context.steps()))) return;
    std::vector<std::uint32_t> rows =
        Random(context.settings.seed, Stream::points).permutation(context.source().rows());
    rows.resize(std::min(rows.size(), most_rows));
    model::Parameters weights = trainer.weights();
    training::Descent descent(context, context.data.examples(), weights, rows.size());
    const auto visit = [&] {
      descent.differentiate(weights, {0, rows.size(), rows.data()});
      points.push_back(every_number(weights));
      gradients.push_back(every_number(descent.gradient()));
      linalg::mix(1 / static_cast<double>(rows.size()), gradients.back().values,
                  context.settings.l2, points.back().values);
    };
    visit();
    residuals.push_back(operators::as_matrix(descent.gradient()));
    // Descent avoids the places where the loss is concave. One lies between its end and zero.
    for (int shrinking = 0; shrinking < 3 && step == context.steps(); ++shrinking) {
      for (FloatMatrix& layer : weights.layers) blend(0.3F, layer, 0, layer);
      visit();
    }
  }

  std::vector<Matrix> residuals;
  std::vector<Matrix> points;  // These two hold every layer, and the gradients the L2 term.
  std::vector<Matrix> gradients;
  double saving = 1;
};

// What the three kinds of test share.
struct Session {
  explicit Session(const UlraOptions& options)
      : threads(options.threads), monitor(options.on_progress) {
    require_positive(options.tolerance, "`tolerance`");
  }

  Stopwatch stopwatch;
  linalg::Threads threads;
  Monitor monitor;
};

}  // namespace
}  // namespace streamability

UlraReport ulra(const TensorView& residuals, const UlraOptions& options,
                const std::optional<TensorView>& points) {
  using namespace streamability;
  Session session(options);
  if (points && points->shape != residuals.shape) {
    refuse("The points are {}, but the residuals {}. Give a point for each residual.",
           shape_text(points->shape), shape_text(residuals.shape));
  }
  UlraReport report = analyse(slices_of(residuals, "residuals"), options, session.monitor);
  report.tier_reason = "averagedness needs the points at which the residuals were taken";
  if (points)
    judge_pairs(slices_of(*points, "points"), slices_of(residuals, "residuals"), 1e-6, report);
  report.seconds = session.stopwatch.seconds();
  return report;
}

UlraReport ulra(const Operator& op, const Domain& domain, const UlraOptions& options) {
  using namespace streamability;
  Session session(options);
  operators::check_domain(domain, op);
  const std::vector<Matrix> points =
      operators::points_of(domain, op, most_points / 2, options.seed, session.monitor);
  const std::size_t count = std::min(points.size(), most_points);
  std::vector<Matrix> residuals;
  double extent = 0;
  for (std::size_t i = 0; i < count; ++i) {
    session.monitor.require({"sampling", i, count});
    const Matrix& point = points[i * points.size() / count];
    extent = std::max(extent, linalg::distance(point.values, points[0].values));
    Matrix residual = operators::bare_residual(op, point);
    // Near a fixed point, all that is left is rounding, which has full rank.
    if (linalg::length(residual.values) > 1e-11 * linalg::length(point.values))
      residuals.push_back(std::move(residual));
  }
  UlraReport report = analyse(std::move(residuals), options, session.monitor);
  Operator unrated = op;
  unrated.alpha.reset();
  const Averagedness test =
      averagedness(unrated, points[0], extent > 0 ? extent : 1,
                   {most_points, options.seed, options.threads, options.on_progress});
  set_tier(
      report, !test.holds,
      test.holds
          ? fmt::format("none of {} pairs broke averagedness, which does not prove it", test.pairs)
          : fmt::format("a step moves two points {:.6g} times as far apart, so it is not averaged",
                        test.expansion));
  report.seconds = session.stopwatch.seconds();
  return report;
}

UlraReport ulra(const Dataset& data, const TrainOptions& training, const UlraOptions& options) {
  using namespace streamability;
  Session session(options);
  TrainOptions run = training;
  run.seed = options.seed;
  run.threads = options.threads;
  run.checkpoint.reset();
  run.on_progress = [&](const TrainProgress& now) {
    session.monitor.require({"training", now.step, now.steps, now.rank});
    return true;
  };
  Snapshots snapshots;
  Communicator alone;
  const TrainReport trained =
      training::train(data, run, alone, std::bind_front(&Snapshots::take, &snapshots));
  UlraReport report = analyse(std::move(snapshots.residuals), options, session.monitor);
  judge_pairs(snapshots.points, snapshots.gradients, 1e-4, report);
  if (report.tier == Tier::non_learnable)
    report.tier_reason =
        "the step is not averaged, as is usual for networks. They still train, but no bound of "
        "`convert` holds";
  report.train_rank = trained.rank;
  report.train_saving = trained.rank ? snapshots.saving : 1;
  report.seconds = session.stopwatch.seconds();
  return report;
}

}  // namespace rankstream
