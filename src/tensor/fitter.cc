#include "tensor/fitter.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/random.h"
#include "linalg/parallel.h"

namespace rankstream::tensor {
namespace {

using linalg::Block;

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
  for (std::size_t axis = 0; axis < shape.size() && target_.gaps.count() == 0; ++axis) {
    Matrix basis = unfoldings_.directions(axis, 2 * rank + 6);
    if (basis.rows == 0 || basis.rows == shape[axis]) continue;
    smaller[axis] = basis.rows;
    bases[axis] = std::move(basis);
  }
  if (compressed_ && smaller == core_.shape) return;
  compressed_.reset();
  core_ = {};
  bases_.assign(shape.size(), {});
  if (2 * entries(smaller) > entries(shape)) return;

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

Fit Fitter::fit(std::size_t rank, double goal, const Fit* near) {
  Fit found = fit_on_core(rank, goal, near);
  const bool faint =
      near != nullptr && near->factors[0].columns < rank && near->total() < 1e-4 * target_.total;
  if (!faint || found.total() <= goal || target_.gaps.count() > 0 || monitor_.cancelled())
    return found;
  Fit other = deflate(rank, goal, *near);
  return other.total() < 1.2 * found.total() ? std::move(other) : std::move(found);
}

Fit Fitter::fit_on_core(std::size_t rank, double goal, const Fit* near) {
  if (rank >= full_rank(target_.x.shape) && target_.gaps.count() == 0) {
    return {fibre_terms(target_.x, rank), std::vector<double>(target_.squares.size())};
  }
  compress(rank);
  const Target& core = compressed_ ? *compressed_ : target_;
  constexpr double cheap = 1e7;  // A sweep of every restart together.
  const std::size_t starts = 1 + options_.restarts.value_or(static_cast<std::size_t>(
                                     std::min(cheap / core.sweep_work(rank), 7.0)));
  const Effort on_core = effort(core, rank, goal);
  std::optional<Fit> best;
  // Restarts go in pairs, whatever the threads, and end once the goal is met.
  for (std::size_t first = 0; first < starts; first += 2) {
    std::vector<Fit> fits(std::min<std::size_t>(starts - first, 2));
    linalg::in_parallel(fits.size(), [&](std::size_t i) {
      Factors start = first + i == 0 ? first_start(core.x.shape, rank, near)
                                     : random_factors(core.x.shape, rank, first + i);
      if (core.gaps.count() > 0) start = approach_gently(core, std::move(start), monitor_);
      fits[i] = refine(core, std::move(start), on_core, monitor_);
    });
    for (Fit& found : fits) {
      sweeps_ += found.sweeps;
      if (!best || found.total() < best->total()) best = std::move(found);
    }
    if (best->total() + on_core.lost <= goal || monitor_.cancelled()) break;
  }
  if (!compressed_) return std::move(*best);

  for (std::size_t axis = 0; axis < bases_.size(); ++axis) {
    if (bases_[axis].rows > 0)
      best->factors[axis] = linalg::multiply(Block(bases_[axis]).t(), best->factors[axis]);
  }
  Fit polished = refine(target_, std::move(best->factors), effort(target_, rank, goal), monitor_);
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
