#include "numerics/operators/quadratic.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "linalg/factorize.h"

// In coordinates that make the atoms orthonormal, this is least squares for a symmetric H in
// y = H x, between centered rows x and y.
namespace rankstream::operators {
namespace {

using linalg::Block;

std::vector<double> take_mean(Matrix& rows) {
  std::vector<double> mean(rows.columns);
  for (std::size_t i = 0; i < rows.rows; ++i)
    linalg::mix(1, mean, 1 / static_cast<double>(rows.rows), linalg::row(rows, i));
  for (std::size_t i = 0; i < rows.rows; ++i) linalg::mix(1, linalg::row(rows, i), -1, mean);
  return mean;
}

Matrix sandwich(Block outer, const Matrix& inner) {
  return linalg::multiply(linalg::multiply(outer.t(), inner), outer);
}

// Along the principal axes of x, with spreads s, the misfit is the sum over i and j of
// (s_i^2 + s_j^2) (H_ij - free_ij)^2, plus a constant.
struct Separated {
  Matrix axes;
  Matrix free;
  Matrix weights;
  std::size_t seen = 0;  // Axes along which x varies.
};

Separated separate(Matrix x, Matrix y, double rounding) {
  const std::size_t count = x.columns;
  for (Matrix* rows : {&x, &y}) {  // So that the SVD gives every axis.
    rows->rows = std::max(rows->rows, count);
    rows->values.resize(rows->rows * count);
  }
  linalg::Svd parts = linalg::svd(x);
  std::vector<double>& s = parts.values;
  const double floor = std::max(1e-9 * s[0], rounding);
  for (double& spread : s) spread = spread > floor ? spread : 0;
  const Matrix pull =
      linalg::multiply(linalg::multiply(Block(parts.left).t(), y), Block(parts.right).t());
  Separated found{std::move(parts.right), {count, count}, {count, count}};
  for (std::size_t i = 0; i < count; ++i) {
    found.seen += s[i] > 0 ? 1 : 0;
    for (std::size_t j = 0; j < count; ++j) {
      const double weight = s[i] * s[i] + s[j] * s[j];
      if (weight == 0) continue;
      found.free(i, j) = (s[i] * pull(i, j) + s[j] * pull(j, i)) / weight;
      found.weights(i, j) = weight / (2 * s[0] * s[0]);
    }
  }
  return found;
}

// The samples leave the block of unseen axes open. This is the least that keeps H semidefinite.
Matrix completed(const Separated& problem) {
  if (problem.seen == 0 || problem.seen == problem.free.rows) return problem.free;
  const Block known = Block(problem.free).row_range(0, problem.seen);
  return sandwich(
      known, linalg::eigensystem(linalg::copy_of(known.column_range(0, problem.seen))).power(-1));
}

// Projected gradient descent with momentum, restarted whenever the misfit rises.
Matrix constrained(const Separated& problem, double steepest, Monitor& monitor) {
  const auto project = [&](Matrix h) {
    return linalg::eigensystem(std::move(h)).mapped([&](double value) {
      return std::clamp(value, 0.0, steepest);
    });
  };
  const auto slope = [&](const Matrix& h) {
    Matrix gap = linalg::difference(h, problem.free);
    std::ranges::transform(gap.values, problem.weights.values, gap.values.begin(),
                           std::multiplies());
    return gap;
  };
  const auto misfit = [&](const Matrix& h) {
    return linalg::inner(slope(h).values, linalg::difference(h, problem.free).values);
  };
  Matrix best = std::ranges::min({project(completed(problem)), project(problem.free)}, {}, misfit);
  Matrix previous = best;
  const auto rounds = static_cast<std::size_t>(
      std::clamp(2e8 / std::pow(static_cast<double>(best.rows), 3), 20.0, 3000.0));
  double streak = 0;
  for (std::size_t round = 0; round < rounds; ++round) {
    monitor.require({"fitting the quadratic", round, rounds});
    Matrix trial = best;
    linalg::mix(1 + streak / (streak + 3), trial.values, -streak / (streak + 3), previous.values);
    trial = project(linalg::difference(trial, slope(trial)));
    const bool better = misfit(trial) < misfit(best);
    if (!better && streak == 0) break;
    if (better) previous = std::exchange(best, std::move(trial));
    streak = better ? streak + 1 : 0;
  }
  return best;
}

}  // namespace

Quadratic fit_quadratic(const Matrix& measured, const Matrix& coefficients, const Matrix& gram,
                        double steepest, Monitor& monitor) {
  const linalg::Eigensystem atoms = linalg::eigensystem(gram);
  const Matrix root = atoms.power(0.5);
  const Matrix inverse_root = atoms.power(-0.5);
  Matrix x = linalg::multiply(measured, inverse_root);
  Matrix y = linalg::multiply(coefficients, root);
  const double rounding = 1e-13 * linalg::length(x.values);
  const std::vector<double> x_mean = take_mean(x);
  std::vector<double> offset = take_mean(y);
  const Separated problem = separate(std::move(x), std::move(y), rounding);
  const Matrix h = sandwich(problem.axes, constrained(problem, steepest, monitor));
  for (std::size_t k = 0; k < h.rows; ++k) offset[k] -= linalg::inner(linalg::row(h, k), x_mean);

  const Matrix b = sandwich(inverse_root, h);
  std::vector<double> c(h.rows);
  linalg::apply(inverse_root, offset, c);
  Quadratic fit{{b.rows + 1, b.columns, b.values}, std::max(linalg::eigenvalues(h)[0], 0.0), {}};
  fit.table.values.insert(fit.table.values.end(), c.begin(), c.end());
  Matrix gaps = linalg::difference(linalg::multiply(measured, Block(b).t()), coefficients);
  for (std::size_t i = 0; i < gaps.rows; ++i) linalg::mix(1, linalg::row(gaps, i), 1, c);
  gaps = linalg::multiply(gaps, root);
  for (std::size_t i = 0; i < gaps.rows; ++i)
    fit.misfits.push_back(linalg::length(linalg::row(gaps, i)));
  return fit;
}

}  // namespace rankstream::operators
