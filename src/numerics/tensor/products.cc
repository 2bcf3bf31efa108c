#include "numerics/tensor/products.h"

#include <algorithm>
#include <functional>

#include "core/pages.h"
#include "linalg/parallel.h"

namespace rankstream::tensor {

using linalg::Block;

namespace {

Shape shape_of(std::span<const Matrix> factors) {
  Shape shape(factors.size());
  std::ranges::transform(factors, shape.begin(), &Matrix::rows);
  return shape;
}

}  // namespace

Matrix khatri_rao(std::span<const Matrix> factors, std::size_t rank, std::size_t first,
                  std::size_t count) {
  const Shape shape = shape_of(factors);
  Shape index(shape.size());
  unravel(first, shape, index);
  Matrix product{count, rank, std::vector<double>(count * rank, 1)};
  for (std::size_t i = 0; i < count; ++i, advance_index(index, shape)) {
    double* out = &product(i, 0);
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const double* in = &factors[axis].values[index[axis] * rank];
      for (std::size_t k = 0; k < rank; ++k) out[k] *= in[k];
    }
  }
  return product;
}

Matrix khatri_rao(std::span<const Matrix> factors, std::size_t rank) {
  return khatri_rao(factors, rank, 0, entries(shape_of(factors)));
}

Matrix contract(const Matrix& partial, std::span<const Matrix> factors, std::size_t axis) {
  if (factors.size() == 1) return partial;
  const std::size_t rank = partial.columns;
  const Matrix before = khatri_rao(factors.first(axis), rank);
  const Matrix after = khatri_rao(factors.subspan(axis + 1), rank);
  Matrix sums{factors[axis].rows, rank};
  linalg::in_ranges(sums.rows, 4.0 * static_cast<double>(partial.values.size()), [&](Range part) {
    for (std::size_t l = 0; l < before.rows; ++l) {
      const double* left = &before.values[l * rank];
      for (std::size_t i = part.first; i < part.end(); ++i) {
        double* out = &sums(i, 0);
        const double* in = &partial.values[(l * sums.rows + i) * after.rows * rank];
        for (std::size_t r = 0; r < after.rows; ++r, in += rank) {
          const double* right = &after.values[r * rank];
          for (std::size_t k = 0; k < rank; ++k) out[k] += in[k] * left[k] * right[k];
        }
      }
    }
  });
  return sums;
}

Matrix term_gram(const Factors& factors) {
  Matrix gram = linalg::gram(factors[0]);
  for (const Matrix& factor : std::span(factors).subspan(1))
    std::ranges::transform(gram.values, linalg::gram(factor).values, gram.values.begin(),
                           std::multiplies());
  return gram;
}

Tensor map_axis(const TensorView& x, std::size_t axis, Block map) {
  const Split split(x.shape, axis);
  Tensor mapped{x.shape, huge_vector(split.fibres() * map.rows)};
  mapped.shape[axis] = map.rows;
  if (split.after == 1) {
    linalg::multiply({x.data, split.before, split.length}, map.t(), mapped.values.data(), map.rows);
    return mapped;
  }
  linalg::in_ranges(
      split.before, static_cast<double>(mapped.values.size() * split.length), [&](Range part) {
        for (std::size_t l = part.first; l < part.end(); ++l) {
          linalg::multiply(map,
                           {x.data + l * split.length * split.after, split.length, split.after},
                           &mapped.values[l * map.rows * split.after], split.after);
        }
      });
  return mapped;
}

std::vector<double> slice_squares(const TensorView& x, const Factors& factors,
                                  const std::vector<bool>& unknown) {
  const std::size_t slices = x.shape.back();
  const std::size_t fibres = entries(x.shape) / slices;
  const std::size_t rank = factors[0].columns;
  const std::size_t block = std::max<std::size_t>(32768 / std::max(slices, rank), 8);
  const std::size_t parts = linalg::parts_for(static_cast<double>(fibres * slices * rank), fibres);
  Matrix squares{parts, slices};
  linalg::in_parallel(parts, [&](std::size_t part) {
    const Range own = share(fibres, parts, part);
    double* sums = &squares(part, 0);
    for (std::size_t first = own.first; first < own.end(); first += block) {
      const Matrix terms = khatri_rao(std::span(factors).first(factors.size() - 1), rank, first,
                                      std::min(block, own.end() - first));
      Matrix gaps = linalg::multiply(terms, Block(factors.back()).t());
      linalg::mix(-1, gaps.values, 1, {x.data + first * slices, gaps.values.size()});
      for (std::size_t k = 0; k < gaps.values.size() && !unknown.empty(); ++k) {
        if (unknown[first * slices + k]) gaps.values[k] = 0;
      }
      for (std::size_t j = 0; j < gaps.rows; ++j) {
        for (std::size_t i = 0; i < slices; ++i) sums[i] += gaps(j, i) * gaps(j, i);
      }
    }
  });
  for (std::size_t part = 1; part < parts; ++part) {
    linalg::mix(1, linalg::row(squares, 0), 1, linalg::row(squares, part));
  }
  squares.values.resize(slices);
  return std::move(squares.values);
}

}  // namespace rankstream::tensor
