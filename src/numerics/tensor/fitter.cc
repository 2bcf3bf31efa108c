#include "numerics/tensor/fitter.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "core/random.h"
#include "linalg/factorize.h"
#include "linalg/parallel.h"

namespace rankstream::tensor {
namespace {

using linalg::Block;

// Only a dense tensor without gaps is compressed, or has a residual.
bool is_plain(const Target& target) { return target.missing == 0 && !target.sparse; }

// A fit that stays finite is worth a somewhat larger error on the known entries.
double merit(const Fit& fit) { return fit.total() * (fit.stop == Stop::stalled ? 1.2 : 1); }

double inner_product(const Factors& a, const Factors& b) {
  std::vector<double> terms(a[0].columns * b[0].columns, 1);
  for (std::size_t axis = 0; axis < a.size(); ++axis) {
    std::ranges::transform(terms, linalg::multiply(Block(a[axis]).t(), b[axis]).values,
                           terms.begin(), std::multiplies());
  }
  return std::accumulate(terms.begin(), terms.end(), 0.0);
}

// Over all entries, known or not, they differ by no more than the error of the first, give or take
// a tenth of an entry's usual size.
bool fill_alike(const Target& target, const Fit& a, const Fit& b) {
  const double apart = inner_product(a.factors, a.factors) + inner_product(b.factors, b.factors) -
                       2 * inner_product(a.factors, b.factors);
  return apart / target.size <= (a.total() + 0.01 * target.total) / target.known;
}

void copy_column(const Matrix& from, std::size_t source, Matrix& to, std::size_t column) {
  for (std::size_t i = 0; i < to.rows; ++i) to(i, column) = from(i, source);
}

// Each term is one fibre along the longest axis, times indicators on the others.
Factors fibre_terms(const TensorView& x, std::size_t rank) {
  const auto longest =
      static_cast<std::size_t>(std::ranges::max_element(x.shape) - x.shape.begin());
  const Split split(x.shape, longest);
  Factors factors;
  for (const std::size_t length : x.shape) factors.push_back({length, rank});
  Shape index(x.shape.size());
  for (std::size_t k = 0; k < rank; ++k) {
    const std::size_t fibre = k % split.fibres();
    const std::size_t start =
        fibre / split.after * split.after * split.length + fibre % split.after;
    unravel(start, x.shape, index);
    for (std::size_t axis = 0; axis < index.size(); ++axis) factors[axis](index[axis], k) = 1;
    for (std::size_t i = 0; i < split.length; ++i) {
      factors[longest](i, k) = k == fibre ? x.data[start + i * split.after] : 0;
    }
  }
  return factors;
}

}  // namespace

std::size_t full_rank(const Shape& shape) { return entries(shape) / std::ranges::max(shape); }

// A rank-K fit needs K directions on each axis, but not quite the leading ones.
void Fitter::compress(std::size_t rank) {
  const Shape& shape = target_.x.shape;
  std::vector<Matrix> bases(shape.size());
  Shape smaller = shape;
  for (std::size_t axis = 0; axis < shape.size() && is_plain(target_); ++axis) {
    Matrix basis = unfoldings_.directions(axis, 2 * rank + 6);
    if (basis.rows == 0 || basis.rows == shape[axis]) continue;
    smaller[axis] = basis.rows;
    bases[axis] = std::move(basis);
  }
  if (compressed_ && smaller == core_.shape) return;
  compressed_.reset();
  core_ = {};
  bases_.assign(shape.size(), {});
  if (entries(smaller) > entries(shape) / 2) return;

  bases_ = std::move(bases);
  std::vector<std::size_t> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t axis) {
    return std::pair(static_cast<double>(smaller[axis]) / static_cast<double>(shape[axis]), axis);
  });
  for (const std::size_t axis : order) {
    if (bases_[axis].rows > 0)
      core_ = map_axis(core_.shape.empty() ? target_.x : core_, axis, bases_[axis]);
  }
  compressed_.emplace(core_);
}

Effort Fitter::effort(const Target& target, std::size_t rank, double goal) const {
  const double lost = target_.total - target.total;
  return {.sweeps = options_.max_iterations,
          .convergence = options_.convergence.value_or(
              std::clamp(2.5e-11 * target.sweep_work(rank), 1e-6, 1e-4)),
          .lost = lost > 1e-12 * target_.total ? lost : 0,
          .goal = goal,
          .unit = target_.total};
}

Factors Fitter::random_factors(const Shape& shape, std::size_t rank, std::size_t start) const {
  Random random(options_.seed, Stream::factors, rank << 32U | start);
  Factors factors;
  for (const std::size_t length : shape)
    random.fill(factors.emplace_back(Matrix{length, rank}).values);
  // Sparse data is mostly counts. Signs would cancel a block of them, and leave single large ones.
  for (std::size_t axis = 0; axis < shape.size() && target_.sparse && start % 2 == 0; ++axis) {
    for (double& value : factors[axis].values) value = std::abs(value);
  }
  return factors;
}

// The heaviest terms of `near`, or else the leading directions of each axis, and then random ones.
Factors Fitter::first_start(const Shape& shape, std::size_t rank, const Fit* near) const {
  Factors factors = random_factors(shape, rank, 0);
  std::vector<std::size_t> order(near != nullptr ? near->factors[0].columns : rank);
  std::iota(order.begin(), order.end(), 0);
  if (near != nullptr) {
    const std::vector<double> weights = linalg::column_lengths(near->factors.back());
    std::ranges::sort(order, {}, [&](std::size_t k) { return std::pair(-weights[k], k); });
  }
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    Matrix known = near != nullptr ? near->factors[axis]
                                   : linalg::copy_of(Block(unfoldings_.directions(axis, rank)).t());
    if (known.columns == 0) continue;
    if (bases_[axis].rows > 0) known = linalg::multiply(bases_[axis], known);
    for (std::size_t k = 0; k < std::min(rank, known.columns); ++k)
      copy_column(known, order[k], factors[axis], k);
  }
  return factors;
}

// The unfoldings cannot see a term that is a ten-millionth of the largest, but the residual can.
Fit Fitter::deflate(std::size_t rank, double goal, const Fit& near) {
  const std::size_t old = near.factors[0].columns;
  Tensor residual = CpModel{std::vector<double>(old, 1), near.factors}.full();
  linalg::mix(-1, residual.values, 1, {target_.x.data, residual.values.size()});
  const Target rest(residual);
  const Fit added =
      Fitter(rest, Unfoldings(residual, true, monitor_), options_, monitor_).fit(rank - old);
  Factors joined = random_factors(residual.shape, rank, 0);
  for (std::size_t axis = 0; axis < joined.size(); ++axis) {
    for (std::size_t k = 0; k < rank; ++k)
      copy_column((k < old ? near : added).factors[axis], k < old ? k : k - old, joined[axis], k);
  }
  Fit polished = refine(target_, std::move(joined), effort(target_, rank, goal), monitor_);
  sweeps_ += added.sweeps + polished.sweeps;
  return polished;
}

// Sparse data often has separate blocks, and no sweep moves a term from one to another. So the term
// that the others can best stand in for starts again on the worst slice, as long as that helps.
Fit Fitter::reseed(Fit fit, double goal) {
  const std::size_t rank = fit.factors[0].columns;
  for (std::size_t round = 0; round < rank && fit.total() > std::max(goal, 1e-10 * target_.total) &&
                              fit.stop == Stop::converged && target_.sparse;
       ++round) {
    Matrix inverse{rank, rank};
    for (std::size_t k = 0; k < rank; ++k) inverse(k, k) = 1;
    Matrix gram = term_gram(fit.factors);
    for (std::size_t k = 0; k < rank; ++k) gram(k, k) += 1e-12 * target_.total;
    linalg::PositiveSolver(gram).solve(inverse.values.data(), rank);
    std::size_t spare = 0;
    for (std::size_t k = 0; k < rank; ++k)
      spare = inverse(k, k) > inverse(spare, spare) ? k : spare;
    const auto worst = std::ranges::max_element(fit.squares);
    constexpr double slices_gained =
        10;  // A guess, since a block spans more slices than the worst.
    if (1 / inverse(spare, spare) > slices_gained * *worst) break;
    Factors start = fit.factors;
    target_.sparse->seed(static_cast<std::size_t>(worst - fit.squares.begin()), start, spare);
    const Effort usual = effort(target_, rank, goal);
    Fit other = refine(target_, std::move(start), usual, monitor_);
    sweeps_ += other.sweeps;
    const bool helped = other.total() < (1 - 10 * usual.convergence) * fit.total();
    if (other.total() < fit.total()) fit = std::move(other);
    if (!helped) break;
  }
  return fit;
}

Fit Fitter::fit(std::size_t rank, double goal, const Fit* near) {
  Fit found = fit_on_core(rank, goal, near);
  if (target_.sparse && target_.missing == 0 && !options_.restarts)
    return reseed(std::move(found), goal);
  const bool faint =
      near != nullptr && near->factors[0].columns < rank && near->total() < 1e-4 * target_.total;
  if (!faint || found.total() <= goal || !is_plain(target_) || monitor_.cancelled()) return found;
  Fit other = deflate(rank, goal, *near);
  return other.total() < 1.2 * found.total() ? std::move(other) : std::move(found);
}

Fit Fitter::from_start(const Target& core, std::size_t rank, Start start,
                       const Effort& effort) const {
  Factors factors = start.number == 0 ? first_start(core.x.shape, rank, start.near)
                                      : random_factors(core.x.shape, rank, start.number);
  if (core.missing > 0)
    factors = approach_gently(core, std::move(factors), start.patience, monitor_);
  Fit fit = refine(core, std::move(factors), effort, monitor_);
  if (diverges(core, fit)) fit.stop = Stop::stalled;
  return fit;
}

// Restarts go in pairs, whatever the threads, and end once the goal is met. With gaps there are
// more, which are held back for longer, while the best fit diverges or no other start confirms it.
Fit Fitter::best_of_starts(const Target& core, std::size_t rank, double goal, const Fit* near) {
  const auto affordable = [&](double work, double most) {
    return static_cast<std::size_t>(std::min(work / core.sweep_work(rank), most));
  };
  constexpr double cheap = 1e7;  // A sweep of every restart together.
  const std::size_t usual = 1 + options_.restarts.value_or(affordable(cheap, 7));
  const std::size_t rescues = options_.restarts ? 0 : 1 + affordable(30 * cheap, 15);
  const std::size_t checks = options_.restarts ? 0 : affordable(10 * cheap, 56);
  const Effort on_core = effort(core, rank, goal);
  Fit best;
  bool confirmed = false;
  for (std::size_t first = 0, end = usual; first < end;) {
    std::vector<Fit> fits(std::min<std::size_t>(end - first, 2));
    linalg::in_parallel(fits.size(), [&](std::size_t i) {
      const std::size_t number = first + i;
      const bool gentler = number >= 8 ? number % 2 == 0 : number >= usual;
      fits[i] = from_start(core, rank, {number, near, gentler ? 8 : 1}, on_core);
    });
    for (Fit& found : fits) {
      sweeps_ += found.sweeps;
      const bool better = best.factors.empty() || merit(found) < merit(best);
      if (better) std::swap(best, found);
      const bool alike =
          core.missing > 0 && !found.factors.empty() && fill_alike(core, best, found);
      confirmed = alike || (confirmed && !better);
    }
    first += fits.size();
    const bool finite = best.stop != Stop::stalled;
    const bool settled =
        core.missing == 0 || confirmed || goal > 0 || best.total() <= 1e-10 * core.total;
    in_doubt_ = !settled && first > 1;
    end = usual + std::max(finite ? 0 : rescues, settled ? 0 : checks);
    if ((finite && best.total() + on_core.lost <= goal) || monitor_.cancelled()) break;
  }
  return best;
}

Fit Fitter::fit_on_core(std::size_t rank, double goal, const Fit* near) {
  if (rank >= full_rank(target_.x.shape) && is_plain(target_)) {
    return {fibre_terms(target_.x, rank), std::vector<double>(target_.squares.size())};
  }
  compress(rank);
  Fit best = best_of_starts(compressed_ ? *compressed_ : target_, rank, goal, near);
  if (!compressed_) return best;

  for (std::size_t axis = 0; axis < bases_.size(); ++axis) {
    if (bases_[axis].rows > 0)
      best.factors[axis] = linalg::multiply(Block(bases_[axis]).t(), best.factors[axis]);
  }
  Fit polished = refine(target_, std::move(best.factors), effort(target_, rank, goal), monitor_);
  sweeps_ += polished.sweeps;
  return polished;
}

Fit Fitter::level(Fit start, double goal) {
  const std::size_t rank = start.factors[0].columns;
  start.sweeps = 0;
  Fit levelled = level_slices(target_, std::move(start), effort(target_, rank, goal), monitor_);
  sweeps_ += levelled.sweeps;
  return levelled;
}

}  // namespace rankstream::tensor
