#include "numerics/tensor/decompose.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "core/require.h"
#include "io/bytes.h"
#include "io/tns.h"
#include "linalg/parallel.h"
#include "numerics/tensor/fitter.h"

namespace rankstream {
namespace tensor {
namespace {

void check_options(const Shape& shape, const DecomposeOptions& options, std::string_view source) {
  if (shape.size() < 3) {
    refuse("{}: has the shape [{}], but CP needs three or more axes. For a matrix, take its SVD.",
           source, shape_text(shape));
  }
  const std::array given{options.rank.has_value(), options.tolerance.has_value(),
                         options.slice_tolerance.has_value()};
  if (std::ranges::count(given, true) != 1)
    refuse("Give exactly one of `rank`, `tolerance` and `slice_tolerance`.");
  if (options.objective == Objective::worst_slice && options.tolerance) {
    refuse(
        "`objective=worst-slice` goes with `rank`. To bound the slices, give `slice_tolerance`.");
  }
  constexpr std::size_t most_terms = 10000;
  require_count(options.rank, "`rank`", most_terms);
  require_count(options.max_rank, "`max_rank`", most_terms);
  require_count(options.max_iterations, "`max_iterations`");
  require(options.restarts, "`restarts`", "at most 100000",
          [](std::size_t n) { return n <= 100000; });
  require(options.tolerance, "`tolerance`",
          "finite and at least 1e-13, the least that doubles support",
          [](double value) { return value >= 1e-13 && std::isfinite(value); });
  require_positive(options.slice_tolerance, "`slice_tolerance`");
  require(options.convergence, "`convergence`", "at least 0 and below 1",
          [](double value) { return value >= 0 && value < 1; });
}

// For the factors, their copies, and the `partial` rows of a product with a dense tensor.
void require_model_room(const Shape& shape, std::size_t partial, std::size_t rank) {
  io::require_room(
      saturating_product(2 * sizeof(double) * rank, partial + 8 * std::ranges::max(shape)),
      fmt::format("A model of rank {} for {}", rank, shape_text(shape)));
}

[[noreturn]] void refuse_entry(const Shape& index, double value, std::string_view source,
                               const Message& nan_remedy) {
  refuse("{}: the entry at index [{}], counting from 0, is {}. Correct it{}.", source,
         fmt::join(index, ", "), std::isnan(value) ? "NaN" : "infinite",
         std::isnan(value) ? nan_remedy : Message());
}

Message gap_remedy() { return ", or give `missing=true` if it is unknown"; }

void check_entries(const SparseTensor& x, bool gaps, std::string_view source) {
  const std::size_t axes = x.shape.size();
  if (entries(x.shape) == 0 || x.indices.size() != axes * x.values.size()) {
    refuse("{}: has the shape [{}], {} and {} indices. Give each value one on each axis.", source,
           shape_text(x.shape), counted(x.values.size(), "value"), x.indices.size());
  }
  Shape index(axes);
  for (std::size_t k = 0; k < x.values.size(); ++k) {
    std::ranges::copy(std::span(x.indices).subspan(k * axes, axes), index.begin());
    if (!std::ranges::equal(index, x.shape, std::less())) {
      refuse("{}: the index [{}] lies outside the shape [{}]. Count from 0.", source,
             fmt::join(index, ", "), shape_text(x.shape));
    }
    if (gaps ? std::isinf(x.values[k]) : !std::isfinite(x.values[k]))
      refuse_entry(index, x.values[k], source, gap_remedy());
  }
}

// A dense tensor is compressed and has better bounds, which pays if it is small or mostly filled.
// The error of a sparse one is known to seven digits only, so a finer goal needs it dense too.
bool is_better_dense(const SparseTensor& x, const DecomposeOptions& options) {
  constexpr std::size_t small = 1 << 20;
  constexpr std::size_t affordable = 1 << 27;
  const double norm = linalg::length(x.values);
  const bool fine = !options.missing && (options.tolerance.value_or(1) < 1e-6 ||
                                         options.slice_tolerance.value_or(norm) < 1e-6 * norm);
  return entries(x.shape) <= std::max(fine ? affordable : small, 8 * x.values.size());
}

// Squared errors that a fit must meet: of the whole, or of every slice.
struct Goal {
  double square;
  bool every_slice;

  [[nodiscard]] double reached(const Fit& fit) const {
    return every_slice ? fit.worst() : fit.total();
  }
  [[nodiscard]] bool is_met(const Fit& fit) const { return reached(fit) <= square; }
};

// The rank grows by a quarter until the goal is met, and is then bisected.
Fit search_rank(const Target& target, Fitter& fitter, Goal goal, std::size_t first,
                std::size_t least, std::size_t most, const Monitor& monitor) {
  const auto attempt = [&](std::size_t rank, const Fit* near) {
    if (target.sparse) require_model_room(target.x.shape, 0, rank);
    Fit fit = fitter.fit(rank, goal.square / 1e4, near);
    return goal.every_slice ? fitter.level(std::move(fit), goal.square) : fit;
  };
  std::size_t rank = std::clamp<std::size_t>(first, 1, most);
  std::size_t failed = rank - 1;
  Fit best = attempt(rank, nullptr);
  while (!goal.is_met(best) && rank < most && !monitor.cancelled()) {
    failed = rank;
    rank = std::min(rank + std::max<std::size_t>(rank / 4, 1), most);
    Fit wider = attempt(rank, &best);
    if (goal.reached(wider) < goal.reached(best)) best = std::move(wider);
  }
  failed = std::max(failed + 1, least) - 1;
  while (goal.is_met(best) && failed + 1 < rank && !monitor.cancelled()) {
    const std::size_t middle = (failed + rank) / 2;
    Fit narrower = attempt(middle, &best);
    (goal.is_met(narrower) ? rank : failed) = middle;
    if (goal.is_met(narrower)) best = std::move(narrower);
  }
  return best;
}

// Unit columns, the heaviest term first, and in all factors but the last a positive largest entry.
CpModel normal_form(const Factors& factors) {
  const std::size_t rank = factors[0].columns;
  Factors units = factors;
  std::vector<double> weights(rank, 1);
  for (Matrix& factor : units) {
    std::vector<double> scales = linalg::column_lengths(factor);
    for (std::size_t k = 0; k < rank; ++k) {
      double peak = 0;
      for (std::size_t i = 0; i < factor.rows; ++i)
        peak = std::abs(factor(i, k)) > std::abs(peak) ? factor(i, k) : peak;
      const double signed_length =
          std::copysign(scales[k], &factor == &units.back() ? weights[k] : peak);
      weights[k] *= signed_length;
      if (scales[k] == 0) factor(0, k) = 1;
      scales[k] = scales[k] == 0 ? 1 : 1 / signed_length;
    }
    linalg::scale_columns(factor, scales);
  }
  std::vector<std::size_t> order(rank);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t k) { return std::pair(-weights[k], k); });
  CpModel model{weights, units};
  for (std::size_t k = 0; k < rank; ++k) {
    model.weights[k] = std::abs(weights[order[k]]);
    for (std::size_t axis = 0; axis < units.size(); ++axis) {
      for (std::size_t i = 0; i < units[axis].rows; ++i)
        model.factors[axis](i, k) = units[axis](i, order[k]);
    }
  }
  return model;
}

DecomposeReport measure(const Prepared& prepared, const Fit& fit) {
  const Target& target = prepared.target();
  DecomposeReport report{
      .model = normal_form(fit.factors), .stop = fit.stop, .missing = target.missing};
  Fit saved{report.model.factors};
  linalg::scale_columns(saved.factors.back(), report.model.weights);
  saved.squares = target.slice_errors(saved.factors);
  report.relative_error = target.total > 0 ? std::sqrt(saved.total() / target.total) : 0;
  for (const double square : saved.squares)
    report.slice_errors.push_back(std::sqrt(square) * prepared.unit());
  report.worst_slice_error = std::ranges::max(report.slice_errors);
  for (double& weight : report.model.weights) weight *= prepared.unit();
  return report;
}

// Finds the rank or the fit that the options ask for.
class Decomposer {
 public:
  Decomposer(const Prepared& prepared, const DecomposeOptions& options, std::string_view source,
             Monitor& monitor)
      : prepared_(prepared),
        target_(prepared.target()),
        options_(options),
        source_(source),
        monitor_(monitor),
        unfoldings_(target_.sparse ? Unfoldings(*target_.sparse, monitor)
                                   : Unfoldings(target_.x, true, monitor)),
        fitter_(target_, unfoldings_, options, monitor) {}

  DecomposeReport run(const Stopwatch& stopwatch) && {
    if (target_.known == 0) refuse("{}: every entry is NaN. Give some values.", source_);
    DecomposeReport report = options_.rank ? at_rank(*options_.rank) : within_tolerance();
    report.error = options_.slice_tolerance ? report.worst_slice_error : report.relative_error;
    if (report.tolerance) report.tolerance_met = report.error <= *report.tolerance;
    add_warnings(report);
    if (monitor_.cancelled()) report.stop = Stop::cancelled;
    report.iterations = fitter_.sweeps();
    report.seconds = stopwatch.seconds();
    return report;
  }

 private:
  // Gaps could hold anything, so they leave only the bound that a model of no terms misses.
  [[nodiscard]] std::size_t least_rank(Goal goal) const {
    const std::size_t any = goal.is_met({.squares = target_.squares}) ? 0 : 1;
    if (target_.missing > 0) return any;
    const double error = std::sqrt(goal.square);
    if (!goal.every_slice) return unfoldings_.least_rank(error);
    return std::max(
        unfoldings_.least_rank(error * std::sqrt(static_cast<double>(target_.squares.size()))),
        target_.sparse ? any : least_rank_of_slices(target_.x, target_.squares, error, monitor_));
  }

  [[nodiscard]] DecomposeReport finish(Fit fit) const {
    if (diverges(target_, fit)) fit.stop = Stop::stalled;
    DecomposeReport report = measure(prepared_, fit);
    if (std::isinf(report.model.weights[0]))
      refuse("{}: the model's weights are too large for doubles. Scale the values down.", source_);
    return report;
  }

  DecomposeReport at_rank(std::size_t rank) {
    Fit fit = fitter_.fit(rank);
    if (options_.objective == Objective::worst_slice) fit = fitter_.level(std::move(fit));
    DecomposeReport report = finish(std::move(fit));
    report.rank_lower_bound =
        least_rank({std::pow(report.relative_error, 2) * target_.total, false});
    return report;
  }

  DecomposeReport within_tolerance() {
    const Goal goal{options_.tolerance
                        ? std::pow(*options_.tolerance, 2) * target_.total
                        : std::pow(options_.slice_tolerance.value_or(0) / prepared_.unit(), 2),
                    !options_.tolerance};
    const std::size_t least = least_rank(goal);
    const std::size_t most = std::min(options_.max_rank, full_rank(target_.x.shape));
    constexpr double slow = 1e10;  // A sweep's work.
    if (target_.sparse && least > most && target_.sweep_work(most) > slow) {
      refuse(
          "{}: no model of a rank below {} meets the tolerance, and `max_rank` is {}. Raise the "
          "tolerance, or give `rank`.",
          source_, least, most);
    }
    if (target_.sparse && target_.missing == 0 && goal.square < 0.99e-14 * target_.total) {
      refuse(
          "{}: the error of a large sparse tensor is known only to 1e-7 of its norm. Raise the "
          "tolerance, or give `rank`.",
          source_);
    }
    // Terms of very different sizes are found only one after another, so a tight goal starts low.
    const bool tight = goal.square < 1e-10 * target_.total;
    const std::size_t first =
        tight ? std::min(least, least_rank({1e-5 * target_.total, false})) : least;
    // The search sees errors through an expansion that is good to eight digits.
    DecomposeReport report =
        finish(search_rank(target_, fitter_, {goal.square * (1 - 1e-6), goal.every_slice}, first,
                           least, most, monitor_));
    report.rank_lower_bound = least;
    report.tolerance = options_.tolerance ? options_.tolerance : options_.slice_tolerance;
    return report;
  }

  void add_warnings(DecomposeReport& report) const {
    if (report.stop == Stop::stalled) {
      report.warnings.push_back(
          message(
              "{}: the terms diverge: they fit the known entries, but are far larger than those "
              "account for, up to a weight of {:.4g}. Do not trust the model at the unknown "
              "entries. "
              "Lower the rank, raise `restarts`, or give more entries.",
              source_, report.model.weights[0])
              .text);
    } else if (fitter_.is_in_doubt()) {
      report.warnings.push_back(
          message(
              "{}: no other start filled the unknown entries as the best did, so do not trust the "
              "model there. Lower the rank, raise `restarts`, or give more entries.",
              source_)
              .text);
    }
    for (std::size_t axis = 0; axis < target_.x.shape.size(); ++axis) {
      const std::vector<std::size_t> blind = target_.blind(axis);
      if (blind.empty()) continue;
      report.warnings.push_back(fmt::format(
          "{}: no entry is known at index {} of axis {}, counting from 0{}. The model is 0 there, "
          "and so is its error.",
          source_, blind[0], axis,
          blind.size() > 1 ? fmt::format(", nor at {} more", blind.size() - 1) : ""));
    }
  }

  const Prepared& prepared_;
  const Target& target_;
  const DecomposeOptions& options_;
  std::string_view source_;
  Monitor& monitor_;
  Unfoldings unfoldings_;
  Fitter fitter_;
};

}  // namespace

void require_finite(const TensorView& x, std::string_view source, bool gaps,
                    const Message& nan_remedy) {
  const std::size_t count = entries(x.shape);
  if (count == 0 || x.data == nullptr)
    refuse("{}: has the shape [{}], and no entries. Give some.", source, shape_text(x.shape));
  const double* end = x.data + count;
  const double* bad = std::find_if(
      x.data, end, [&](double value) { return gaps ? std::isinf(value) : !std::isfinite(value); });
  if (bad == end) return;
  Shape index(x.shape.size());
  unravel(static_cast<std::size_t>(bad - x.data), x.shape, index);
  refuse_entry(index, *bad, source, nan_remedy);
}

DecomposeReport decompose(const TensorView& x, const DecomposeOptions& options,
                          std::string_view source, Monitor& monitor) {
  const Stopwatch stopwatch;
  require_finite(x, source, options.missing, gap_remedy());
  check_options(x.shape, options, source);
  require_model_room(x.shape, full_rank(x.shape), options.rank.value_or(1));
  return Decomposer(Prepared(x), options, source, monitor).run(stopwatch);
}

DecomposeReport decompose(const SparseTensor& x, const DecomposeOptions& options,
                          std::string_view source, Monitor& monitor) {
  const Stopwatch stopwatch;
  check_options(x.shape, options, source);
  check_entries(x, options.missing, source);
  if (is_better_dense(x, options))
    return decompose(io::to_dense(x, options.missing, source), options, source, monitor);
  require_model_room(x.shape, 0, options.rank.value_or(1));
  return Decomposer(Prepared(x, options.missing), options, source, monitor).run(stopwatch);
}

}  // namespace tensor

DecomposeReport decompose(const TensorView& tensor, const DecomposeOptions& options) {
  const linalg::Threads threads(options.threads);
  Monitor monitor(options.on_progress);
  return tensor::decompose(tensor, options, "tensor", monitor);
}

DecomposeReport decompose(const SparseTensor& tensor, const DecomposeOptions& options) {
  const linalg::Threads threads(options.threads);
  Monitor monitor(options.on_progress);
  return tensor::decompose(tensor, options, "tensor", monitor);
}

}  // namespace rankstream
