#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/shape.h"
#include "linalg/dense.h"

/// CP decomposition. An axis is a position in a shape, and a factor has a row for each of its
/// indices and a column for each term.
namespace rankstream::tensor {

using Factors = std::vector<Matrix>;

/// A tensor seen from one axis: the entries before it, its length, and those after.
struct Split {
  Split(const Shape& shape, std::size_t axis)
      : before(entries(std::span(shape).first(axis))),
        length(shape[axis]),
        after(entries(std::span(shape).subspan(axis + 1))) {}

  [[nodiscard]] std::size_t fibres() const { return before * after; }

  std::size_t before;
  std::size_t length;
  std::size_t after;
};

/// Rows `first` to `first + count` of the Khatri-Rao product: for each index into the factors'
/// axes, in row-major order, the product of their rows. Without factors it is one row of ones.
[[nodiscard]] Matrix khatri_rao(std::span<const Matrix> factors, std::size_t rank,
                                std::size_t first, std::size_t count);
[[nodiscard]] Matrix khatri_rao(std::span<const Matrix> factors, std::size_t rank);

/// `partial` has a row for each index into the factors' axes. Sums it against all but `axis`.
[[nodiscard]] Matrix contract(const Matrix& partial, std::span<const Matrix> factors,
                              std::size_t axis);

/// The inner product of each two terms.
[[nodiscard]] Matrix term_gram(const Factors& factors);

/// The tensor with each fibre f along `axis` replaced by `map` f.
[[nodiscard]] Tensor map_axis(const TensorView& x, std::size_t axis, linalg::Block map);

/// The squared error of each slice, summed entry by entry. The last factor carries the weights.
/// Entries that `unknown` marks, if it is not empty, are left out.
[[nodiscard]] std::vector<double> slice_squares(const TensorView& x, const Factors& factors,
                                                const std::vector<bool>& unknown);

}  // namespace rankstream::tensor
