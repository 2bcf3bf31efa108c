#include "linalg/dense.h"

#include <cblas.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "linalg/lapack.h"
#include "linalg/parallel.h"

namespace rankstream::linalg {
namespace {

CBLAS_TRANSPOSE orientation(bool transposed) { return transposed ? CblasTrans : CblasNoTrans; }

// Separate sums, which the compiler may keep in vectors.
template <class Term>
double sum_of(std::size_t count, const Term& term) {
  std::array<double, 4> sums{};
  std::size_t i = 0;
  for (; i + sums.size() <= count; i += sums.size()) {
    for (std::size_t k = 0; k < sums.size(); ++k) sums[k] += term(i + k);
  }
  for (; i < count; ++i) sums[0] += term(i);
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

template <class Entry>
double root_sum_of_squares(std::size_t count, const Entry& entry) {
  const double plain = sum_of(count, [&](std::size_t i) { return entry(i) * entry(i); });
  if (std::isnan(plain) || (plain > 1e-280 && plain < 1e280)) return std::sqrt(plain);
  double peak = 0;
  for (std::size_t i = 0; i < count; ++i) peak = std::max(peak, std::abs(entry(i)));
  if (peak == 0 || std::isinf(peak)) return peak;
  return peak * std::sqrt(sum_of(
                    count, [&](std::size_t i) { return (entry(i) / peak) * (entry(i) / peak); }));
}

}  // namespace

Block Block::t() const {
  Block turned = *this;
  std::swap(turned.rows, turned.columns);
  turned.transposed = !transposed;
  return turned;
}

Block Block::row_range(std::size_t first, std::size_t count) const {
  Block part = *this;
  part.data += transposed ? first : first * stride;
  part.rows = count;
  return part;
}

Matrix copy_of(Block block) {
  Matrix matrix{block.rows, block.columns};
  for (std::size_t i = 0; i < block.rows; ++i) {
    for (std::size_t j = 0; j < block.columns; ++j) {
      matrix(i, j) = block.data[block.transposed ? j * block.stride + i : i * block.stride + j];
    }
  }
  return matrix;
}

void multiply(Block a, Block b, double* out, std::size_t stride, double scale, double keep) {
  if (a.rows == 0 || b.columns == 0) return;
  const OneBlasThread guard;
  const double work = static_cast<double>(a.rows * b.columns) * static_cast<double>(a.columns);
  const bool by_rows = a.rows >= b.columns;
  in_ranges(by_rows ? a.rows : b.columns, work, [&](Range part) {
    const Block left = by_rows ? a.row_range(part.first, part.count) : a;
    const Block right = by_rows ? b : b.column_range(part.first, part.count);
    cblas_dgemm(CblasRowMajor, orientation(a.transposed), orientation(b.transposed),
                size(left.rows), size(right.columns), size(a.columns), scale, left.data,
                leading(a.stride), right.data, leading(b.stride), keep,
                out + part.first * (by_rows ? stride : 1), leading(stride));
  });
}

Matrix multiply(Block a, Block b) {
  Matrix product{a.rows, b.columns};
  multiply(a, b, product.values.data(), b.columns);
  return product;
}

void apply(const Matrix& a, std::span<const double> x, std::span<double> out) {
  for (std::size_t i = 0; i < a.rows; ++i) out[i] = inner(row(a, i), x);
}

void add_gram(Block a, Matrix& gram, double scale) {
  if (a.rows == 0 || a.columns == 0) return;
  const OneBlasThread guard;
  const std::size_t n = a.columns;
  const std::size_t parts =
      parts_for(static_cast<double>(a.rows * n) * static_cast<double>(n) / 2, a.rows / 64);
  std::vector<Matrix> others(parts - 1, Matrix{parts > 1 ? n : 0, n});
  in_parallel(parts, [&](std::size_t part) {
    const auto [first, count] = share(a.rows, parts, part);
    cblas_dsyrk(CblasRowMajor, CblasLower, orientation(!a.transposed), size(n), size(count), scale,
                a.row_range(first, count).data, leading(a.stride), 1,
                (part == 0 ? gram : others[part - 1]).values.data(), size(n));
  });
  for (const Matrix& other : others) mix(1, gram.values, 1, other.values);
  for (std::size_t i = 0; i < n; ++i) {
    for (std::size_t j = 0; j < i; ++j) gram(j, i) = gram(i, j);
  }
}

Matrix gram(Block a) {
  Matrix sum{a.columns, a.columns};
  add_gram(a, sum);
  return sum;
}

double inner(std::span<const double> a, std::span<const double> b) {
  return sum_of(a.size(), [&](std::size_t i) { return a[i] * b[i]; });
}

double length(std::span<const double> values) {
  return root_sum_of_squares(values.size(), [&](std::size_t i) { return values[i]; });
}

double distance(std::span<const double> a, std::span<const double> b) {
  return root_sum_of_squares(a.size(), [&](std::size_t i) { return a[i] - b[i]; });
}

void mix(double keep, std::span<double> to, double weight, std::span<const double> from) {
  for (std::size_t i = 0; i < to.size(); ++i) to[i] = keep * to[i] + weight * from[i];
}

Matrix difference(Matrix a, const Matrix& b) {
  mix(1, a.values, -1, b.values);
  return a;
}

void scale_rows(Matrix& matrix, std::span<const double> factors) {
  for (std::size_t i = 0; i < matrix.rows; ++i) {
    for (double& value : row(matrix, i)) value *= factors[i];
  }
}

void scale_columns(Matrix& matrix, std::span<const double> factors) {
  for (std::size_t i = 0; i < matrix.rows; ++i) {
    for (std::size_t j = 0; j < matrix.columns; ++j) matrix(i, j) *= factors[j];
  }
}

std::vector<double> column_lengths(const Matrix& matrix) {
  std::vector<double> lengths(matrix.columns);
  for (std::size_t i = 0; i < matrix.rows; ++i) {
    for (std::size_t j = 0; j < matrix.columns; ++j) lengths[j] += matrix(i, j) * matrix(i, j);
  }
  for (double& value : lengths) value = std::sqrt(value);
  return lengths;
}

}  // namespace rankstream::linalg
