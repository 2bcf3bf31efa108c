#include "tensor/decompose.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/pages.h"
#include "core/require.h"
#include "io/bytes.h"
#include "linalg/parallel.h"
#include "tensor/fitter.h"

namespace rankstream {
namespace tensor {
namespace {

void check_options(const TensorView& x, const DecomposeOptions& options, std::string_view source) {
  if (x.shape.size() < 3) {
    refuse("{}: has the shape [{}], but CP needs three or more axes. For a matrix, take its SVD.",
           source, shape_text(x.shape));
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
  io::require_room(saturating_product(2 * sizeof(double) * options.rank.value_or(1),
                                      entries(x.shape) / std::ranges::max(x.shape) +
                                          8 * std::ranges::max(x.shape)),
                   "A model of this rank");
}

// The caller's tensor, or a copy if it has gaps or if its squares could leave the range of doubles.
class Prepared {
 public:
  explicit Prepared(const TensorView& x) {
    const std::span values(x.data, entries(x.shape));
    double peak = 0;
    bool gaps = false;
    for (const double value : values) {
      peak = std::max(peak, std::abs(value));
      gaps |= std::isnan(value);
    }
    if (peak > 1e60 || (peak > 0 && peak < 1e-60)) unit = std::exp2(std::ilogb(peak));
    if (!gaps && unit == 1) {
      target.emplace(x);
      return;
    }
    copy_ = huge_vector(values.size());
    std::vector<bool> unknown(values.size());
    for (std::size_t k = 0; k < values.size(); ++k) {
      unknown[k] = std::isnan(values[k]);
      copy_[k] = unknown[k] ? 0 : values[k] / unit;
    }
    target.emplace(TensorView{copy_.data(), x.shape},
                   gaps ? Gaps(x.shape, std::move(unknown)) : Gaps());
  }

  double unit = 1;
  std::optional<Target> target;

 private:
  std::vector<double> copy_;
};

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
Fit search_rank(Fitter& fitter, Goal goal, std::size_t first, std::size_t least, std::size_t most,
                const Monitor& monitor) {
  const auto attempt = [&](std::size_t rank, const Fit* near) {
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
  const Target& target = *prepared.target;
  DecomposeReport report{
      .model = normal_form(fit.factors), .stop = fit.stop, .missing = target.gaps.count()};
  Fit saved{report.model.factors};
  linalg::scale_columns(saved.factors.back(), report.model.weights);
  saved.squares = slice_squares(target.x, saved.factors, target.gaps.unknown());
  report.relative_error = target.total > 0 ? std::sqrt(saved.total() / target.total) : 0;
  for (const double square : saved.squares)
    report.slice_errors.push_back(std::sqrt(square) * prepared.unit);
  report.worst_slice_error = std::ranges::max(report.slice_errors);
  for (double& weight : report.model.weights) weight *= prepared.unit;
  return report;
}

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
  refuse("{}: the entry at index [{}], counting from 0, is {}. Correct it{}.", source,
         fmt::join(index, ", "), std::isnan(*bad) ? "NaN" : "infinite",
         std::isnan(*bad) ? nan_remedy : Message());
}

DecomposeReport decompose(const TensorView& x, const DecomposeOptions& options,
                          std::string_view source, Monitor& monitor) {
  const Stopwatch stopwatch;
  require_finite(x, source, options.missing, ", or give `missing=true` if it is unknown");
  check_options(x, options, source);
  const Prepared prepared(x);
  const Target& target = *prepared.target;
  if (target.gaps.count() == entries(x.shape))
    refuse("{}: every entry is NaN. Give some values.", source);
  const Unfoldings unfoldings(target.x, true, monitor);
  // Gaps could hold anything, so they leave only the bound that a model of no terms misses.
  const auto least_rank = [&](Goal goal) -> std::size_t {
    if (target.gaps.count() > 0) return goal.is_met({.squares = target.squares}) ? 0 : 1;
    const double error = std::sqrt(goal.square);
    if (!goal.every_slice) return unfoldings.least_rank(error);
    return std::max(
        unfoldings.least_rank(error * std::sqrt(static_cast<double>(target.squares.size()))),
        least_rank_of_slices(target.x, target.squares, error, monitor));
  };

  Fitter fitter(target, unfoldings, options, monitor);
  DecomposeReport report;
  if (options.rank) {
    Fit fit = fitter.fit(*options.rank);
    if (options.objective == Objective::worst_slice) fit = fitter.level(std::move(fit));
    report = measure(prepared, fit);
    report.rank_lower_bound =
        least_rank({std::pow(report.relative_error, 2) * target.total, false});
  } else {
    const Goal goal{options.tolerance ? std::pow(*options.tolerance, 2) * target.total
                                      : std::pow(*options.slice_tolerance / prepared.unit, 2),
                    !options.tolerance};
    const std::size_t least = least_rank(goal);
    // Terms of very different sizes are found only one after another, so a tight goal starts low.
    const bool tight = goal.square < 1e-10 * target.total;
    const std::size_t first =
        tight ? std::min(least, least_rank({1e-5 * target.total, false})) : least;
    // The search sees errors through an expansion that is good to eight digits.
    report = measure(prepared,
                     search_rank(fitter, {goal.square * (1 - 1e-6), goal.every_slice}, first, least,
                                 std::min(options.max_rank, full_rank(x.shape)), monitor));
    report.rank_lower_bound = least;
    report.tolerance = options.tolerance ? options.tolerance : options.slice_tolerance;
  }
  report.error = options.slice_tolerance ? report.worst_slice_error : report.relative_error;
  if (report.tolerance) report.tolerance_met = report.error <= *report.tolerance;
  if (monitor.cancelled()) report.stop = Stop::cancelled;
  for (std::size_t axis = 0; axis < x.shape.size(); ++axis) {
    const std::vector<std::size_t> blind = target.gaps.blind(axis);
    if (blind.empty()) continue;
    report.warnings.push_back(
        fmt::format("{}: no entry is known at index {} of axis {}, counting from 0{}. The model is "
                    "0 there, and so is its error.",
                    source, blind[0], axis,
                    blind.size() > 1 ? fmt::format(", nor at {} more", blind.size() - 1) : ""));
  }
  report.iterations = fitter.sweeps();
  report.seconds = stopwatch.seconds();
  return report;
}

}  // namespace tensor

DecomposeReport decompose(const TensorView& tensor, const DecomposeOptions& options) {
  const linalg::Threads threads(options.threads);
  Monitor monitor(options.on_progress);
  return tensor::decompose(tensor, options, "tensor", monitor);
}

}  // namespace rankstream
