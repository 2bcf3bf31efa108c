#include "numerics/tensor/unfolding.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <utility>

#include "linalg/parallel.h"

namespace rankstream::tensor {
namespace {

using linalg::Block;

constexpr std::size_t longest_side = 2000;

// Part of the unfolding, with a row for each index on the axis and a column for each fibre.
Matrix gather(const TensorView& x, const Split& split, Range indices, Range fibres) {
  Matrix part{indices.count, fibres.count};
  for (std::size_t j = 0; j < fibres.count;) {
    const std::size_t before = (fibres.first + j) / split.after;
    const std::size_t after = (fibres.first + j) % split.after;
    const std::size_t run = std::min(split.after - after, fibres.count - j);
    const double* start = x.data + (before * split.length + indices.first) * split.after + after;
    for (std::size_t i = 0; i < indices.count; ++i)
      std::copy_n(start + i * split.after, run, &part(i, j));
    j += run;
  }
  return part;
}

template <class Action>
void in_pieces(Range range, std::size_t width, const Action& action) {
  const std::size_t piece = std::max<std::size_t>(131072 / width, 512);
  for (std::size_t first = range.first; first < range.end(); first += piece) {
    action(Range{first, std::min(piece, range.end() - first)});
  }
}

Matrix shorter_gram(const TensorView& x, const Split& split, Monitor& monitor) {
  const bool tall = split.length > split.fibres();
  const std::size_t side = tall ? split.fibres() : split.length;
  const std::size_t depth = tall ? split.length : split.fibres();
  const std::size_t parts = linalg::parts_for(static_cast<double>(side * side * depth), depth);
  std::vector<Matrix> sums(parts, Matrix{side, side});
  linalg::in_parallel(parts, [&](std::size_t part) {
    const Range own = share(depth, parts, part);
    in_pieces(own, side, [&](Range piece) {
      monitor.require({"unfolding", piece.first - own.first, own.count});
      if (tall) {
        linalg::add_gram(gather(x, split, piece, {0, side}), sums[part]);
      } else if (split.after == 1) {
        linalg::add_gram({x.data + piece.first * side, piece.count, side}, sums[part]);
      } else {
        linalg::add_gram(Block(gather(x, split, {0, side}, piece)).t(), sums[part]);
      }
    });
  });
  for (std::size_t part = 1; part < parts; ++part)
    linalg::mix(1, sums[0].values, 1, sums[part].values);
  return std::move(sums[0]);
}

// With the sizes of each row's entries summed on its diagonal, a symmetric matrix can only grow. So
// the K largest of those sums bound the K largest eigenvalues' sum. They are cut off at the trace.
std::vector<double> eigenvalue_bounds(const Entries& sparse, std::size_t axis) {
  std::vector<double> sums(sparse.shape()[axis]);
  double trace = 0;
  sparse.for_each_fibre(axis, [&](auto indices, auto values) {
    double sizes = 0;
    for (const double value : values) sizes += std::abs(value);
    for (std::size_t j = 0; j < values.size(); ++j) {
      sums[indices[j]] += std::abs(values[j]) * sizes;
      trace += values[j] * values[j];
    }
  });
  std::ranges::sort(sums, std::greater());
  for (double& sum : sums) {
    sum = std::min(sum, trace);
    trace -= sum;
  }
  return sums;
}

double rounding_of(std::size_t terms) {
  return 16 * std::numeric_limits<double>::epsilon() * std::sqrt(static_cast<double>(terms));
}

}  // namespace

Unfoldings::Unfoldings(const Entries& sparse, Monitor& monitor)
    : x_{nullptr, sparse.shape()}, grams_(x_.shape.size()), rounding_(rounding_of(sparse.count())) {
  constexpr std::size_t longest_sparse_side = 500;  // Beyond it, this would outlast the fit.
  linalg::in_parallel(grams_.size(), [&](std::size_t axis) {
    monitor.require({"unfolding", axis, grams_.size()});
    if (x_.shape[axis] > longest_sparse_side) {
      grams_[axis].values = eigenvalue_bounds(sparse, axis);
      return;
    }
    Matrix gram{x_.shape[axis], x_.shape[axis]};
    sparse.for_each_fibre(axis, [&](auto indices, auto values) {
      for (std::size_t i = 0; i < values.size(); ++i) {
        for (std::size_t j = 0; j < values.size(); ++j)
          gram(indices[i], indices[j]) += values[i] * values[j];
      }
    });
    grams_[axis] = linalg::eigensystem(std::move(gram));
  });
}

Unfoldings::Unfoldings(TensorView x, bool with_vectors, Monitor& monitor)
    : x_(std::move(x)),
      grams_(x_.shape.size() == 2 ? 1 : x_.shape.size()),
      rounding_(rounding_of(entries(x_.shape))) {
  std::vector<Matrix> grams(grams_.size());
  for (std::size_t axis = 0; axis < grams.size(); ++axis) {
    const Split split(x_.shape, axis);
    if (std::min(split.length, split.fibres()) <= longest_side)
      grams[axis] = shorter_gram(x_, split, monitor);
  }
  linalg::in_parallel(grams.size(), [&](std::size_t axis) {
    if (grams[axis].rows == 0) return;
    if (with_vectors) {
      grams_[axis] = linalg::eigensystem(std::move(grams[axis]));
    } else {
      grams_[axis].values = linalg::eigenvalues(std::move(grams[axis]));
    }
  });
}

// An unfolding of a rank-K model has rank K at most, so Eckart and Young apply to it. Each squared
// singular value gives up what rounding could have added, so that the bound errs only downward.
std::size_t Unfoldings::least_rank(double error) const {
  std::size_t least = 0;
  for (const linalg::Eigensystem& gram : grams_) {
    if (gram.values.empty()) continue;
    const double rounding = rounding_ * gram.values[0];
    double lost = 0;
    std::size_t rank = gram.values.size();
    for (; rank > 0; --rank) {
      lost += std::max(gram.values[rank - 1] - rounding, 0.0);
      if (lost > error * error * (1 + 1e-9)) break;
    }
    least = std::max(least, rank);
  }
  return least;
}

Matrix Unfoldings::directions(std::size_t axis, std::size_t count) const {
  const auto& [values, vectors] = grams_[axis];
  const auto significant = std::ranges::count_if(
      values, [&](double value) { return value > 1e-14 * grams_[axis].values[0]; });
  count = std::min({count, static_cast<std::size_t>(significant), vectors.rows});
  const Block leading = Block(vectors).row_range(0, count);
  const Split split(x_.shape, axis);
  if (count == 0 || x_.data == nullptr || split.length <= split.fibres())
    return linalg::copy_of(leading);

  Matrix directions{count, split.length};
  in_pieces({0, split.length}, split.fibres(), [&](Range piece) {
    linalg::multiply(leading, Block(gather(x_, split, piece, {0, split.fibres()})).t(),
                     &directions(0, piece.first), split.length);
  });
  return linalg::svd(directions).right;
}

std::size_t least_rank_of_slices(const TensorView& x, const std::vector<double>& squares,
                                 double error, Monitor& monitor) {
  std::vector<std::size_t> order(squares.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) { return std::pair(-squares[i], i); });
  Tensor slice{Shape(x.shape.begin(), x.shape.end() - 1),
               std::vector<double>(entries(x.shape) / squares.size())};
  const double work =
      static_cast<double>(slice.values.size() * std::ranges::min(slice.shape)) + 1e5;
  order.resize(std::clamp<std::size_t>(static_cast<std::size_t>(1e8 / work), 1, order.size()));
  std::size_t least = 0;
  for (const std::size_t i : order) {
    for (std::size_t k = 0; k < slice.values.size(); ++k)
      slice.values[k] = x.data[k * squares.size() + i];
    least = std::max(least, Unfoldings(slice, false, monitor).least_rank(error));
  }
  return least;
}

}  // namespace rankstream::tensor
