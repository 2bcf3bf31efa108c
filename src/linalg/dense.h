#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "rankstream/tensor.h"

/// Products in double precision.
namespace rankstream::linalg {

/// A window on row-major doubles, or on their transpose.
struct Block {
  Block(const double* start, std::size_t row_count, std::size_t column_count, std::size_t step = 0)
      : data(start),
        rows(row_count),
        columns(column_count),
        stride(step > 0 ? step : column_count) {}
  Block(const Matrix& matrix) : Block(matrix.values.data(), matrix.rows, matrix.columns) {}

  [[nodiscard]] Block t() const;
  [[nodiscard]] Block row_range(std::size_t first, std::size_t count) const;
  [[nodiscard]] Block column_range(std::size_t first, std::size_t count) const {
    return t().row_range(first, count).t();
  }

  const double* data;
  std::size_t rows;
  std::size_t columns;
  std::size_t stride;
  bool transposed = false;
};

[[nodiscard]] Matrix copy_of(Block block);

/// out = scale a b + keep out, for rows of `out` that lie `stride` apart.
void multiply(Block a, Block b, double* out, std::size_t stride, double scale = 1, double keep = 0);
[[nodiscard]] Matrix multiply(Block a, Block b);
/// out = a x, without the overhead that a small product would notice.
void apply(const Matrix& a, std::span<const double> x, std::span<double> out);

/// gram += scale a' a.
void add_gram(Block a, Matrix& gram, double scale = 1);
[[nodiscard]] Matrix gram(Block a);

[[nodiscard]] double inner(std::span<const double> a, std::span<const double> b);
/// The Euclidean norm, whose square may lie outside the range of a double.
[[nodiscard]] double length(std::span<const double> values);
[[nodiscard]] double distance(std::span<const double> a, std::span<const double> b);
/// to = keep to + weight from.
void mix(double keep, std::span<double> to, double weight, std::span<const double> from);
[[nodiscard]] Matrix difference(Matrix a, const Matrix& b);

[[nodiscard]] inline std::span<double> row(Matrix& matrix, std::size_t i) {
  return std::span(matrix.values).subspan(i * matrix.columns, matrix.columns);
}
[[nodiscard]] inline std::span<const double> row(const Matrix& matrix, std::size_t i) {
  return std::span(matrix.values).subspan(i * matrix.columns, matrix.columns);
}

void scale_rows(Matrix& matrix, std::span<const double> factors);
void scale_columns(Matrix& matrix, std::span<const double> factors);
[[nodiscard]] std::vector<double> column_lengths(const Matrix& matrix);

}  // namespace rankstream::linalg
