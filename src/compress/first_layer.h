#pragma once

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <span>
#include <vector>

#include "compress/student.h"
#include "linalg/dense.h"

namespace rankstream::compressing {

using Values = std::vector<double>;

inline Values row_of(ConstView matrix, std::size_t i) {
  return {matrix.row(i), matrix.row(i) + matrix.columns};
}

/// The mean of some rows by their shares. It is 0 if they have none.
inline Values mean_of(ConstView rows, std::span<const double> shares) {
  Values mean(rows.columns);
  const double total = std::reduce(shares.begin(), shares.end());
  for (std::size_t i = 0; i < rows.rows && total > 0; ++i)
    linalg::mix(1, mean, shares[i] / total, row_of(rows, i));
  return mean;
}

/// The first layer's weights, by the codes that they belong to.
class FirstLayer {
 public:
  explicit FirstLayer(const Student& student)
      : layout(student.layout()),
        weights(student.weights.weights(0)),
        encoder_(student.encoder),
        looked_up_(weights.row_range(layout.dense, layout.looked_up())),
        ramps_(encoder_.numbers.size()) {
    for (const encode::Layout::Ramps& own : layout.ramps) ramps_[own.number] = &own;
  }

  /// What a number adds at each knot, beside its own weights.
  [[nodiscard]] FloatMatrix curve(std::size_t number) const {
    return encoder_.numbers[number].knots.empty() ? FloatMatrix(0, weights.columns)
                                                  : ramps_[number]->curve(looked_up_);
  }
  [[nodiscard]] Values gap(std::size_t number) const {
    return encoder_.numbers[number].gaps ? row_of(looked_up_, *ramps_[number]->gap)
                                         : Values(weights.columns);
  }
  /// What each level's indicator adds, or 0.
  [[nodiscard]] FloatMatrix indicators(std::size_t category) const {
    const encode::CategoryCode& code = encoder_.categories[category];
    FloatMatrix rows(code.listed() + 2, weights.columns);
    for (std::size_t level = 0; level < rows.rows(); ++level) {
      if (const std::size_t k = code.indicator(level); k != absent)
        copy(looked_up_.row_range(layout.first_indicators[category] + k, 1),
             rows.view().row_range(level, 1));
    }
    return rows;
  }
  [[nodiscard]] ConstView statistics(std::size_t category) const {
    const auto before = std::ranges::count(std::span(encoder_.categories).first(category), true,
                                           &encode::CategoryCode::has_statistics);
    const std::size_t width = encoder_.statistics_width;
    return weights.row_range(layout.numbers + static_cast<std::size_t>(before) * width, width);
  }

  const encode::Layout layout;
  const ConstView weights;

 private:
  const encode::Encoder& encoder_;
  ConstView looked_up_;
  std::vector<const encode::Layout::Ramps*> ramps_;
};

}  // namespace rankstream::compressing
