#include "numerics/tensor/target.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <utility>

#include "core/pages.h"

namespace rankstream::tensor {
namespace {

double unit_for(std::span<const double> values) {
  double peak = 0;
  for (const double value : values) peak = std::max(peak, std::abs(value));
  return peak > 1e60 || (peak > 0 && peak < 1e-60) ? std::exp2(std::ilogb(peak)) : 1;
}

}  // namespace

Target::Target(TensorView tensor, Gaps unknown)
    : x(std::move(tensor)),
      gaps(std::move(unknown)),
      missing(gaps.count()),
      size(static_cast<double>(entries(x.shape))),
      known(size - static_cast<double>(missing)),
      squares(x.shape.back()) {
  const double* end = x.data + entries(x.shape);
  for (const double* fibre = x.data; fibre < end; fibre += squares.size()) {
    for (std::size_t i = 0; i < squares.size(); ++i) squares[i] += fibre[i] * fibre[i];
  }
  total = std::accumulate(squares.begin(), squares.end(), 0.0);
}

Target::Target(Entries entries, bool unlisted_unknown)
    : x{nullptr, entries.shape()}, squares(x.shape.back()) {
  if (const std::size_t cells = rankstream::entries(x.shape); unlisted_unknown)
    missing = cells == std::numeric_limits<std::size_t>::max() ? cells : cells - entries.count();
  for (const std::size_t length : x.shape) size *= static_cast<double>(length);
  known = unlisted_unknown ? static_cast<double>(entries.count()) : size;
  for (std::size_t i = 0; i < squares.size(); ++i) {
    for (const double value : entries.values_at(x.shape.size() - 1, i)) squares[i] += value * value;
  }
  total = std::accumulate(squares.begin(), squares.end(), 0.0);
  sparse.emplace(std::move(entries));
}

double Target::gap_work() const {
  return sparse && missing > 0 ? known * static_cast<double>(x.shape.size()) : gaps.work();
}

double Target::sweep_work(std::size_t rank) const {
  const auto terms = static_cast<double>(rank);
  const auto rows =
      static_cast<double>(std::accumulate(x.shape.begin(), x.shape.end(), std::size_t{0}));
  constexpr double overhead = 1e5;
  const double per_row = missing > 0 ? terms * terms * terms + 1e4 : 4 * terms * terms;
  const double products =
      sparse ? static_cast<double>(sparse->count() * x.shape.size() * x.shape.size()) : 2 * size;
  return products * terms + rows * per_row + gap_work() * terms * (terms + 30) + overhead;
}

Matrix Target::row_gram(std::size_t axis, std::size_t index, const Factors& factors,
                        std::span<const double> weights, const Matrix& whole) const {
  return sparse ? sparse->row_gram(axis, index, factors, weights)
                : gaps.row_gram(axis, index, factors, weights, whole);
}

std::vector<double> Target::slice_errors(const Factors& factors) const {
  return sparse ? sparse->slice_squares(factors, missing == 0)
                : slice_squares(x, factors, gaps.unknown());
}

std::vector<std::size_t> Target::blind(std::size_t axis) const {
  if (!sparse) return gaps.blind(axis);
  std::vector<std::size_t> found;
  for (std::size_t i = 0; missing > 0 && i < x.shape[axis]; ++i) {
    if (sparse->values_at(axis, i).empty()) found.push_back(i);
  }
  return found;
}

Prepared::Prepared(const TensorView& x)
    : unit_(unit_for({x.data, entries(x.shape)})), target_(dense_target(x)) {}

Prepared::Prepared(const SparseTensor& x, bool unlisted_unknown)
    : unit_(unit_for(x.values)), target_(Entries(x, unit_), unlisted_unknown) {}

Target Prepared::dense_target(const TensorView& x) {
  const std::span values(x.data, entries(x.shape));
  const bool gaps = std::ranges::any_of(values, [](double value) { return std::isnan(value); });
  if (!gaps && unit_ == 1) return Target(x);
  copy_ = huge_vector(values.size());
  std::vector<bool> unknown(values.size());
  for (std::size_t k = 0; k < values.size(); ++k) {
    unknown[k] = std::isnan(values[k]);
    copy_[k] = unknown[k] ? 0 : values[k] / unit_;
  }
  return Target({copy_.data(), x.shape}, gaps ? Gaps(x.shape, std::move(unknown)) : Gaps());
}

}  // namespace rankstream::tensor
