#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/pages.h"
#include "core/require.h"
#include "io/bytes.h"
#include "linalg/factorize.h"
#include "linalg/parallel.h"
#include "numerics/operators/checks.h"
#include "numerics/operators/coefficients.h"
#include "numerics/operators/domain.h"
#include "numerics/operators/quadratic.h"

namespace rankstream {
namespace operators {
namespace {

void check_convert_options(const Operator& op, const Domain& domain,
                           const ConvertOptions& options) {
  check_domain(domain, op);
  require_positive(options.tolerance, "`tolerance`");
  require_positive(options.lipschitz, "`lipschitz`");
  require_count(options.samples, "`samples`", 10'000'000);
  require_count(options.rank, "`rank`", 10000);
  require_count(options.max_points, "`max_points`");
  require(std::optional(op.decay), "The operator's decay", "at least 0 and below 2",
          [](double x) { return x >= 0 && x < 2; });
  const bool box = std::holds_alternative<Box>(domain);
  if (!options.tolerance && (!options.rank || (box && !options.samples))) {
    refuse("`tolerance` is needed. Only `rank` on a sampled domain can do without it.");
  }
  if (options.samples && !box)
    refuse("`samples` draws points from a box, but this domain is already sampled. Leave it out.");
  if (options.inverse_distance && options.form != Form::shepard)
    refuse("`inverse_distance=true` goes with `form=shepard`.");
}

// Algorithm 1 of the paper in docs/background/paper.md, a step in each method.
class Converter {
 public:
  Converter(const Operator& op, const ConvertOptions& options)
      : op_(op),
        options_(options),
        monitor_(options.on_progress),
        lipschitz_(options.lipschitz.value_or(2 * op.alpha.value_or(1)) + op.decay) {}

  LowRankOperator run(const Domain& domain) && {
    const Stopwatch stopwatch;
    made_.decay = op_.decay;
    made_.original = op_;
    made_.maps_solution = static_cast<bool>(op_.solution);
    report_.form = options_.form;
    report_.tolerance = options_.tolerance;
    const auto* box = std::get_if<Box>(&domain);
    made_.region =
        Region(box != nullptr ? cover(*box)
                              : hold_out(points_of(domain, op_, 0, options_.seed, monitor_)));
    extend(fit_atoms(sample_residuals()));
    check_elsewhere(box);
    judge();
    made_.fingerprint = fingerprint(op_, layout().center);
    report_.seconds = stopwatch.seconds();
    time_steps();
    return LowRankOperator(std::make_shared<const LowRankOperator::Contents>(std::move(made_)));
  }

 private:
  [[nodiscard]] const Region::Layout& layout() const { return made_.region.layout(); }

  // With delta = tolerance / 4L, the CP fit and the weights' reach of 2 delta add up to 3/4 of it.
  [[nodiscard]] Region::Layout cover(const Box& box) const {
    Region::Layout plan = Region::outline(box);
    const std::size_t size = box.center.values.size();
    if (options_.samples) {
      plan.nodes = *options_.samples;
      io::require_room(entries(Shape{plan.nodes, size, 2 * sizeof(double)}),
                       "The tensor of sampled residuals");
      plan.listed = random_coordinates(box, plan.nodes, false, {options_.seed, Stream::points});
      return plan;
    }
    const std::vector<double> counts =
        Region::net_for(plan, *options_.tolerance / (4 * lipschitz_));
    double digits = 0;
    for (const double count : counts) digits += std::log10(count);
    constexpr double most_entries = 1 << 28;
    const double most = std::min(static_cast<double>(options_.max_points),
                                 std::floor(most_entries / static_cast<double>(size)));
    if (digits > std::log10(most) + 1e-12) {
      refuse(
          "A net of this box at the tolerance {:g} needs {} points, past the limit of {:.0f} for "
          "{} x {} matrices. "
          "Take random points instead, with `samples=200` say: the error is then measured, not "
          "bounded. "
          "Or raise the tolerance, or shrink the box.",
          *options_.tolerance,
          digits < 15 ? fmt::format("{:.0f}", std::pow(10, digits))
                      : fmt::format("about 10^{:.0f}", digits),
          most, box.center.rows, box.center.columns);
    }
    plan.grid.assign(counts.begin(), counts.end());
    plan.nodes = entries(plan.grid);
    return plan;
  }

  // A fifth is held out, but never the first, where iteration is likely to start.
  [[nodiscard]] Region::Layout hold_out(std::vector<Matrix> points) const {
    if (points.size() < 2)
      refuse("The domain has one point, which leaves none to check on. Give more.");
    const std::size_t nodes = points.size() - std::max<std::size_t>(points.size() / 5, 1);
    Region::Layout plan{
        .center = points[0], .anchors = {points.size(), points[0].values.size()}, .nodes = nodes};
    const auto order = Random(options_.seed, Stream::points).permutation(points.size() - 1);
    for (std::size_t j = 1; j < points.size(); ++j) {
      std::ranges::copy(linalg::difference(std::move(points[order[j - 1] + 1]), plan.center).values,
                        &plan.anchors(j, 0));
    }
    for (std::size_t j = nodes; j < points.size(); ++j) {
      double nearest = std::numeric_limits<double>::infinity();
      for (std::size_t i = 0; i < nodes; ++i)
        nearest = std::min(
            nearest, linalg::distance(linalg::row(plan.anchors, i), linalg::row(plan.anchors, j)));
      plan.radius = std::max(plan.radius, nearest);
    }
    return plan;
  }

  [[nodiscard]] Matrix node(std::size_t index) const {
    const Matrix& center = layout().center;
    return {center.rows, center.columns, made_.region.node(index, center.values, layout().anchors)};
  }

  // Each point also makes a pair with the last, which may refute the Lipschitz constant.
  const Matrix& residual_at(Matrix point) {
    const Stopwatch stopwatch;
    Matrix residual = bare_residual(op_, point);
    step_seconds_.push_back(stopwatch.seconds());
    const double apart =
        last_point_.rows > 0 ? linalg::distance(point.values, last_point_.values) : 0;
    if (apart > 1e-7 * linalg::length(point.values)) {
      Matrix change = linalg::difference(residual, last_residual_);
      steepest_ = std::max(steepest_, linalg::length(change.values) / apart);
      linalg::mix(-1, change.values, 1 - op_.decay, linalg::difference(point, last_point_).values);
      stretch_ = std::max(stretch_.value_or(0), linalg::length(change.values) / apart);
    }
    last_point_ = std::move(point);
    return last_residual_ = std::move(residual);
  }

  Tensor sample_residuals() {
    const std::size_t count = report_.points = layout().nodes;
    const Matrix& center = layout().center;
    Tensor stack{{center.rows, center.columns, count}, huge_vector(center.values.size() * count)};
    for (std::size_t i = 0; i < count; ++i) {
      monitor_.require({"sampling", i, count});
      const Matrix& residual = residual_at(node(i));
      for (std::size_t k = 0; k < residual.values.size(); ++k)
        stack.values[k * count + i] = residual.values[k];
    }
    return stack;
  }

  DecomposeReport fit_atoms(const Tensor& stack) {
    DecomposeOptions goal{
        .rank = options_.rank, .objective = Objective::worst_slice, .seed = options_.seed};
    if (!options_.rank) goal.slice_tolerance = fit_share * *options_.tolerance;
    DecomposeReport fit = tensor::decompose(stack, goal, "The residuals", monitor_);
    monitor_.require({"fitting"});
    made_.atoms = {fit.model.factors[0], fit.model.factors[1]};
    report_.rank = fit.model.rank();
    report_.rank_lower_bound = fit.rank_lower_bound;
    node_error_ = report_.worst_slice_error = fit.worst_slice_error;
    made_.fitted_errors = fit.slice_errors;
    return fit;
  }

  void extend(DecomposeReport fit) {
    Matrix& coefficients = fit.model.factors[2];
    linalg::scale_columns(coefficients, fit.model.weights);
    report_.growth = lipschitz_;
    if (options_.form == Form::shepard) {
      made_.table = std::move(coefficients);
      if (options_.inverse_distance)
        made_.weight_offset =
            options_.tolerance ? *options_.tolerance / 8 : std::max(layout().radius / 8, 1e-300);
    } else if (options_.form == Form::projected) {
      made_.table = linalg::eigensystem(made_.atoms.gram()).power(-1);
    } else {
      const Matrix steps = made_.atoms.measure_rows(layout().anchors);
      const std::vector<double> origin = made_.atoms.measure(layout().center.values);
      Matrix measured{coefficients.rows, coefficients.columns};
      for (std::size_t i = 0; i < measured.rows; ++i)
        std::ranges::copy(made_.region.node(i, origin, steps), &measured(i, 0));
      Quadratic found = fit_quadratic(measured, coefficients, made_.atoms.gram(),
                                      (2 - op_.decay) * (1 - 1e-9), monitor_);
      made_.table = std::move(found.table);
      linalg::mix(1, found.misfits, 1, fit.slice_errors);
      node_error_ = std::ranges::max(found.misfits);
      report_.growth += found.curvature;
      report_.alpha = std::max((found.curvature + op_.decay) / 2, 1e-12);
    }
  }

  void check_elsewhere(const Box* box) {
    const std::size_t nodes = layout().nodes;
    const std::size_t count = box != nullptr ? std::clamp<std::size_t>(nodes / 2, 16, 400)
                                             : layout().anchors.rows - nodes;
    const Matrix fresh =
        box != nullptr ? random_coordinates(*box, count, true, {options_.seed, Stream::points, 1})
                       : Matrix{};
    double largest = 0;
    for (std::size_t i = 0; i < count; ++i) {
      monitor_.require({"checking", i, count});
      Matrix image = box != nullptr ? point_at(*box, linalg::row(fresh, i)) : node(nodes + i);
      const Matrix converted = made_.step(image);
      linalg::mix(1 - op_.decay, image.values, -1, residual_at(image).values);
      made_.checked_errors.push_back(linalg::distance(image.values, converted.values));
      report_.measured_error = std::max(report_.measured_error, made_.checked_errors.back());
      largest = std::max(largest, linalg::distance(image.values, last_point_.values));
    }
    report_.checked_points = count;
    report_.relative_error = largest > 0 ? report_.measured_error / largest : 0;
  }

  void judge() {
    report_.net_radius = made_.region.delta();
    const double bound = node_error_ + report_.growth * report_.net_radius *
                                           (options_.form == Form::shepard ? 2 : 1);
    const bool netted = report_.net_radius > 0 && !options_.inverse_distance;
    const bool refuted =
        steepest_ > lipschitz_ * (1 + 1e-6) || (netted && report_.measured_error > bound);
    if (refuted) {
      report_.warnings.push_back(
          message("The residual is steeper than the Lipschitz constant {:g} allows (slopes of "
                  "{:.4g} were "
                  "seen), so no bound holds. Give `lipschitz` if you know a true one.",
                  lipschitz_, steepest_)
              .text);
    }
    if (netted && !refuted && (op_.convex || options_.lipschitz)) {
      report_.evidence = Evidence::conditional;
      report_.error = bound;
      report_.scope = fmt::format(
          "on the whole box, if the residual's Lipschitz constant is at most {:g}", lipschitz_);
    } else {
      report_.error = std::max(report_.measured_error, node_error_);
      report_.scope = fmt::format("at the {} that were fitted and at {} others",
                                  counted(report_.points, "point"), report_.checked_points);
    }
    if (report_.relative_error > 0.25) {
      report_.warnings.push_back(
          fmt::format("The error is {:.0f}% of the largest residual, so the steps will hardly "
                      "resemble the original's.",
                      100 * report_.relative_error));
    }
    if (options_.tolerance) report_.tolerance_met = report_.error <= *options_.tolerance;

    made_.nonexpansive = op_.convex && stretch_.value_or(0) <= 1 + 1e-6;
    report_.original_contraction = op_.contraction;
    // A thin domain says nothing of the directions that it lacks.
    const bool spans =
        layout().anchors.rows >= layout().center.values.size() * (layout().box ? 1 : 2);
    report_.contraction_estimated =
        spans && !op_.contraction && op_.convex && stretch_.value_or(1) < 1 - 1e-6;
    if (report_.contraction_estimated) report_.original_contraction = stretch_;
    if (report_.original_contraction)
      report_.fixed_point_bound = report_.error / (1 - *report_.original_contraction);
  }

  // Medians, since any one step may have lost its core.
  void time_steps() {
    const auto median = [](std::vector<double> times) {
      std::ranges::nth_element(times, times.begin() + std::ssize(times) / 2);
      return times[times.size() / 2];
    };
    std::optional<Coefficients> small;
    if (options_.form != Form::projected) small.emplace(made_, layout().center);
    Matrix x = small ? small->origin() : layout().center;
    std::vector<double> after;
    double distance = 0;
    for (const Stopwatch all; after.size() < 3 || (after.size() < 200 && all.seconds() < 0.02);) {
      const Stopwatch one;
      x = small ? small->step(x, distance) : made_.step(layout().center);
      after.push_back(one.seconds());
    }
    report_.step_seconds_before = median(step_seconds_);
    report_.step_seconds_after = median(after);
    const double gain = report_.step_seconds_before - report_.step_seconds_after;
    if (gain > 0 && small) report_.break_even_steps = std::ceil(report_.seconds / gain);
  }

  const Operator& op_;
  const ConvertOptions& options_;
  Monitor monitor_;
  double lipschitz_;  // Of the residual less its decay.
  LowRankOperator::Contents made_;
  ConvertReport& report_ = made_.report;
  double node_error_ = 0;
  Matrix last_point_;
  Matrix last_residual_;
  double steepest_ = 0;            // The largest slope of that residual among the pairs.
  std::optional<double> stretch_;  // And of the operator.
  std::vector<double> step_seconds_;
};

}  // namespace
}  // namespace operators

LowRankOperator convert(const Operator& op, const Domain& domain, const ConvertOptions& options) {
  operators::check_convert_options(op, domain, options);
  const linalg::Threads threads(options.threads);
  return operators::Converter(op, options).run(domain);
}

}  // namespace rankstream
