#include "numerics/tensor/als.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>
#include <utility>

#include "linalg/factorize.h"
#include "linalg/parallel.h"

namespace rankstream::tensor {
namespace {

using linalg::Block;

// The axes before this one and those from it on each share one product with the tensor.
std::size_t middle_axis(const Shape& shape) {
  std::size_t best = 1;
  const auto longer = [&](std::size_t axis) {
    return std::max(entries(std::span(shape).first(axis)), entries(std::span(shape).subspan(axis)));
  };
  for (std::size_t axis = 2; axis < shape.size(); ++axis) {
    if (longer(axis) <= longer(best)) best = axis;
  }
  return best;
}

// Solves for each factor in turn, given the others.
class Sweep {
 public:
  Sweep(const Target& target, Factors& factors, std::span<const double> weights, double damping)
      : target_(target),
        factors_(factors),
        weights_(weights),
        damping_(damping),
        rank_(factors[0].columns),
        last_(factors.size() - 1) {}

  // Returns each slice's squared error.
  std::vector<double> run() && {
    if (!weights_.empty()) {
      weighted_ = factors_;
      linalg::scale_rows(weighted_[last_], weights_);
    }
    grams_.resize(1);  // The first factor is replaced before its own is needed.
    for (std::size_t axis = 1; axis <= last_; ++axis)
      grams_.push_back(linalg::multiply(Block(factors_[axis]).t(), operands()[axis]));
    if (target_.sparse) {
      for (std::size_t axis = 0; axis <= last_; ++axis)
        update(axis, target_.sparse->contract(axis, operands()));
    } else {
      update_from_dense();
    }
    // The expansion cancels, and hides any relative error below about the root of epsilon.
    if (std::accumulate(squares_.begin(), squares_.end(), 0.0) > 1e-7 * target_.total)
      return std::move(squares_);
    return target_.slice_errors(factors_);
  }

 private:
  [[nodiscard]] const Factors& operands() const { return weights_.empty() ? factors_ : weighted_; }

  void update_from_dense() {
    const Shape& shape = target_.x.shape;
    const std::size_t middle = middle_axis(shape);
    const auto left = std::span(operands()).first(middle);
    const auto right = std::span(operands()).subspan(middle);
    const std::size_t rows = entries(std::span(shape).first(middle));
    const Block x(target_.x.data, rows, entries(shape) / rows);
    Matrix partial = linalg::multiply(x, khatri_rao(right, rank_));
    for (std::size_t axis = 0; axis < middle; ++axis) update(axis, contract(partial, left, axis));
    partial = linalg::multiply(x.t(), khatri_rao(left, rank_));
    for (std::size_t axis = middle; axis <= last_; ++axis)
      update(axis, contract(partial, right, axis - middle));
  }

  void update(std::size_t axis, Matrix solved) {
    Matrix gram{rank_, rank_, std::vector<double>(rank_ * rank_, 1)};
    for (std::size_t other = 0; other <= last_; ++other) {
      for (std::size_t k = 0; k < gram.values.size() && other != axis; ++k)
        gram.values[k] *= grams_[other].values[k];
    }
    const Matrix sums = axis == last_ ? solved : Matrix();
    Matrix fitted;  // Each row of `solved` times its matrix.
    if (target_.missing > 0) {
      fitted = {sums.rows, rank_};
      solve_rows(axis, gram, solved, fitted);
    } else {
      linalg::PositiveSolver(gram).solve(solved.values.data(), solved.rows);
      if (axis == last_) fitted = linalg::multiply(solved, gram);
    }
    if (axis == last_) {
      linalg::mix(1, fitted.values, -2, sums.values);
      for (std::size_t i = 0; i < sums.rows; ++i) {
        squares_.push_back(std::max(
            target_.squares[i] + linalg::inner(linalg::row(solved, i), linalg::row(fitted, i)),
            0.0));
      }
    } else {
      normalize(solved, factors_[axis]);
      if (!weights_.empty()) weighted_[axis] = solved;
      grams_[axis] = linalg::gram(solved);
    }
    factors_[axis] = std::move(solved);
  }

  void solve_rows(std::size_t axis, const Matrix& whole, Matrix& solved, Matrix& fitted) const {
    const double work = target_.gap_work() * static_cast<double>(rank_ * (rank_ + 30)) / 3;
    linalg::in_ranges(solved.rows, work, [&](Range part) {
      for (std::size_t i = part.first; i < part.end(); ++i) {
        const Matrix gram = target_.row_gram(
            axis, i, factors_, axis == last_ ? std::span<const double>() : weights_, whole);
        Matrix damped = gram;
        for (std::size_t k = 0; k < rank_; ++k) damped(k, k) += damping_ * whole(k, k);
        linalg::PositiveSolver(damped).solve(&solved(i, 0), 1);
        if (axis == last_) linalg::apply(gram, linalg::row(solved, i), linalg::row(fitted, i));
      }
    });
  }

  // A term that has vanished keeps its direction, so that it can come back.
  static void normalize(Matrix& factor, const Matrix& old) {
    std::vector<double> scales = linalg::column_lengths(factor);
    for (std::size_t k = 0; k < scales.size(); ++k) {
      const bool vanished = scales[k] < 1e-150;
      for (std::size_t i = 0; i < factor.rows && vanished; ++i) factor(i, k) = old(i, k);
      scales[k] = vanished ? 1 : 1 / scales[k];
    }
    // On sparse data most entries fall toward 0, and would end as slow denormal numbers.
    for (std::size_t i = 0; i < factor.rows; ++i) {
      for (std::size_t k = 0; k < scales.size(); ++k) {
        const double scaled = factor(i, k) * scales[k];
        factor(i, k) = std::abs(scaled) < 1e-50 ? 0 : scaled;
      }
    }
  }

  const Target& target_;
  Factors& factors_;
  std::span<const double> weights_;
  double damping_;
  std::size_t rank_;
  std::size_t last_;
  Factors weighted_;  // The factors, with any weights on the last.
  std::vector<Matrix> grams_;
  std::vector<double> squares_;
};

double weighted(const std::vector<double>& squares, std::span<const double> weights) {
  return weights.empty() ? std::accumulate(squares.begin(), squares.end(), 0.0)
                         : linalg::inner(squares, weights);
}

}  // namespace

double Fit::total() const { return weighted(squares, {}); }

double Fit::worst() const { return std::ranges::max(squares); }

Fit refine(const Target& target, Factors start, const Effort& effort, Monitor& monitor,
           std::span<const double> weights) {
  constexpr double least_damping = 1e-14;
  constexpr std::size_t window = 8;
  Fit best{.factors = std::move(start), .stop = Stop::iteration_limit};
  Factors previous;
  Factors trial;  // The three take turns with the same memory.
  std::deque<double> values;
  double streak = 0;  // Sweeps since momentum last did harm.
  while (best.sweeps < effort.sweeps) {
    trial = best.factors;
    const double momentum = std::max(streak - 1, 0.0) / (streak + 2);
    for (std::size_t axis = 1; axis < trial.size() && momentum > 0; ++axis) {
      linalg::mix(1 + momentum, trial[axis].values, -momentum, previous[axis].values);
    }
    std::vector<double> squares = Sweep(target, trial, weights, least_damping).run();
    const double value = weighted(squares, weights) + effort.lost;
    ++best.sweeps;
    const bool better = values.empty() || value < values.back();
    if (better) {
      std::swap(previous, best.factors);
      std::swap(best.factors, trial);
      best.squares = std::move(squares);
      values.push_back(value);
    }
    streak = better ? streak + 1 : 0;
    if (values.size() > window + 1) values.pop_front();
    const bool settled = values.size() > window && values.front() - values.back() <
                                                       window * effort.convergence * values.back();
    if (settled || (!better && momentum == 0) ||
        values.back() <= std::max(effort.goal, 1e-30 * target.total)) {
      best.stop = Stop::converged;
      break;
    }
    if (!monitor.report({"fitting", best.sweeps, 0, best.factors[0].columns,
                         std::sqrt(values.back() / effort.unit)})) {
      best.stop = Stop::cancelled;
      break;
    }
  }
  return best;
}

Factors approach_gently(const Target& target, Factors start, int patience, Monitor& monitor) {
  constexpr int sweeps = 24;
  for (int sweep = 0;
       sweep < patience * sweeps && monitor.report({"fitting", 0, 0, start[0].columns}); ++sweep) {
    const double ridge = 0.2 * std::pow(0.75, static_cast<double>(sweep) / patience);
    Sweep(target, start, {}, ridge * target.known / target.size).run();
  }
  return start;
}

// Terms may cancel on the known entries, or be large only in the gaps. Both are measured against
// the mean square of what is known.
bool diverges(const Target& target, const Fit& fit) {
  constexpr double most_terms = 50;
  constexpr double most_in_gaps = 10;
  if (target.missing == 0) return false;
  const Matrix gram = term_gram(fit.factors);
  double terms = 0;
  for (std::size_t k = 0; k < gram.rows; ++k) terms += gram(k, k);
  // A least-squares fit is orthogonal to its error, so its known entries hold the rest of the
  // total.
  const double in_gaps = weighted(gram.values, {}) - (target.total - fit.total());
  const double usual = target.total / target.known;
  return terms > most_terms * usual * target.size ||
         in_gaps > most_in_gaps * usual * (target.size - target.known) + 1e-3 * target.total;
}

// Lawson's rule. No model near this one has a worst slice below the weighted mean of the squares,
// so the gap between the two says how much is left to gain.
Fit level_slices(const Target& target, Fit start, const Effort& effort, Monitor& monitor) {
  constexpr std::size_t sweeps_per_round = 3;
  constexpr std::size_t patience = 25;
  const std::size_t count = start.squares.size();
  std::vector<double> weights(count, 1 / static_cast<double>(count));
  Fit best = start;
  Fit now = std::move(start);
  double mark = best.worst();
  for (std::size_t idle = 0;
       idle < patience && best.worst() > effort.goal && best.sweeps < effort.sweeps; ++idle) {
    const double mean = weighted(now.squares, weights);
    if (best.worst() < (1 + 10 * effort.convergence) * mean ||
        (effort.goal > 0 && mean > 1.1 * effort.goal))
      break;
    for (std::size_t i = 0; i < count; ++i)
      weights[i] =
          weights[i] * std::sqrt(now.squares[i] / mean) + 1e-9 / static_cast<double>(count);
    linalg::mix(1 / std::accumulate(weights.begin(), weights.end(), 0.0), weights, 0, weights);
    now = refine(target, std::move(now.factors),
                 {.sweeps = sweeps_per_round, .unit = effort.unit / static_cast<double>(count)},
                 monitor, weights);
    best.sweeps += now.sweeps;
    if (now.worst() < best.worst()) best = {now.factors, now.squares, Stop::converged, best.sweeps};
    if (best.worst() < mark * (1 - std::max(100 * effort.convergence, 1e-4))) {
      mark = best.worst();
      idle = 0;
    }
    if (monitor.cancelled()) break;
  }
  return best;
}

}  // namespace rankstream::tensor
