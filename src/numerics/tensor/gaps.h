#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "numerics/tensor/products.h"

namespace rankstream::tensor {

/// The unknown entries of a tensor. They give each row of a factor its own normal equations.
class Gaps {
 public:
  Gaps() = default;
  Gaps(Shape shape, std::vector<bool> unknown);

  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] const std::vector<bool>& unknown() const { return unknown_; }
  /// The indices along `axis` at which no entry is known.
  [[nodiscard]] std::vector<std::size_t> blind(std::size_t axis) const;
  /// Multiply-adds in one sweep, for each squared term.
  [[nodiscard]] double work() const;

  /// The matrix of the normal equations for row `index` of the factor on `axis`. `whole` is what it
  /// would be without gaps. `weights` has one for each slice, or none.
  [[nodiscard]] Matrix row_gram(std::size_t axis, std::size_t index, const Factors& factors,
                                std::span<const double> weights, const Matrix& whole) const;

 private:
  Shape shape_;
  std::vector<bool> unknown_;
  std::size_t count_ = 0;
  /// For each axis and index, the positions of its unknown entries, or of its known ones if those
  /// are fewer.
  std::vector<std::vector<std::vector<std::size_t>>> listed_;
  std::vector<std::vector<bool>> lists_unknown_;
};

}  // namespace rankstream::tensor
