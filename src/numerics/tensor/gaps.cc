#include "numerics/tensor/gaps.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace rankstream::tensor {

Gaps::Gaps(Shape shape, std::vector<bool> unknown)
    : shape_(std::move(shape)),
      unknown_(std::move(unknown)),
      listed_(shape_.size()),
      lists_unknown_(shape_.size()) {
  count_ = static_cast<std::size_t>(std::count(unknown_.begin(), unknown_.end(), true));
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
    const Split split(shape_, axis);
    const auto index_of = [&](std::size_t place) { return place / split.after % split.length; };
    std::vector<std::size_t> gaps(split.length);
    for (std::size_t place = 0; place < unknown_.size(); ++place) {
      if (unknown_[place]) ++gaps[index_of(place)];
    }
    for (const std::size_t count : gaps) lists_unknown_[axis].push_back(2 * count < split.fibres());
    listed_[axis].resize(split.length);
    for (std::size_t place = 0; place < unknown_.size(); ++place) {
      const std::size_t index = index_of(place);
      if (unknown_[place] == lists_unknown_[axis][index]) listed_[axis][index].push_back(place);
    }
  }
}

std::vector<std::size_t> Gaps::blind(std::size_t axis) const {
  std::vector<std::size_t> found;
  for (std::size_t i = 0; count_ > 0 && i < shape_[axis]; ++i) {
    if (!lists_unknown_[axis][i] && listed_[axis][i].empty()) found.push_back(i);
  }
  return found;
}

double Gaps::work() const {
  return static_cast<double>(std::min(count_, unknown_.size() - count_) * shape_.size());
}

Matrix Gaps::row_gram(std::size_t axis, std::size_t index, const Factors& factors,
                      std::span<const double> weights, const Matrix& whole) const {
  const std::size_t rank = whole.rows;
  const bool subtract = lists_unknown_[axis][index];
  Matrix sum = subtract ? whole : Matrix{rank, rank};
  Shape at(shape_.size());
  for (std::span<const std::size_t> places = listed_[axis][index]; !places.empty();) {
    Matrix terms{std::min<std::size_t>(places.size(), 512), rank};
    for (std::size_t j = 0; j < terms.rows; ++j) {
      unravel(places[j], shape_, at);
      double* out = &terms(j, 0);
      std::fill_n(out, rank, weights.empty() ? 1 : std::sqrt(weights[at.back()]));
      for (std::size_t other = 0; other < at.size(); ++other) {
        if (other == axis) continue;
        const double* in = &factors[other].values[at[other] * rank];
        for (std::size_t k = 0; k < rank; ++k) out[k] *= in[k];
      }
    }
    linalg::add_gram(terms, sum, subtract ? -1 : 1);
    places = places.subspan(terms.rows);
  }
  return sum;
}

}  // namespace rankstream::tensor
