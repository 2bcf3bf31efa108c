#include "core/matrix.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <new>
#include <utility>

#include "core/pages.h"

namespace rankstream {
namespace {

// Rows that lie a multiple of 512 bytes apart compete for a few cache sets.
std::size_t stride_for(std::size_t columns) {
  const std::size_t padded = round_up(columns, vector_floats);
  return padded > 0 && padded % 128 == 0 ? padded + vector_floats : padded;
}

constexpr std::size_t vector_bytes = vector_floats * sizeof(float);

// aligned_alloc takes ten times as long as malloc, which tells when one row is answered. So a small
// block has room to start on a vector's boundary.
float* allocate(std::size_t bytes) {
  void* memory = bytes >= huge_page ? std::aligned_alloc(huge_page, round_up(bytes, huge_page))
                                    : std::malloc(bytes + vector_bytes - alignof(std::max_align_t));
  if (memory == nullptr) throw std::bad_alloc();
  if (bytes >= huge_page) prefer_huge_pages(memory, round_up(bytes, huge_page));
  return static_cast<float*>(memory);
}

float* first_vector(float* memory) {
  return memory + (-reinterpret_cast<std::uintptr_t>(memory) % vector_bytes) / sizeof(float);
}

}  // namespace

void FloatMatrix::Release::operator()(float* memory) const { std::free(memory); }

std::size_t FloatMatrix::bytes_for(std::size_t rows, std::size_t columns) {
  const std::size_t bytes = rows * stride_for(columns) * sizeof(float);
  return bytes >= huge_page ? round_up(bytes, huge_page) : bytes;
}

FloatMatrix FloatMatrix::for_overwrite(std::size_t rows, std::size_t columns) {
  const std::size_t stride = stride_for(columns);
  if (stride > 0 && rows > std::numeric_limits<std::size_t>::max() / 8 / stride) {
    throw std::bad_alloc();
  }
  FloatMatrix matrix;
  matrix.memory_.reset(allocate(rows * stride * sizeof(float)));
  matrix.view_ = {first_vector(matrix.memory_.get()), rows, columns, stride};
  return matrix;
}

FloatMatrix FloatMatrix::column(std::size_t rows) {
  FloatMatrix matrix(1, rows + vector_floats);
  matrix.view_ = {matrix.view_.data, rows, 1, 1};
  return matrix;
}

FloatMatrix::FloatMatrix(std::size_t rows, std::size_t columns)
    : FloatMatrix(for_overwrite(rows, columns)) {
  std::ranges::fill(storage(), 0.0F);
}

FloatMatrix::FloatMatrix(ConstView values) : FloatMatrix(values.rows, values.columns) {
  copy(values, view_);
}

FloatMatrix::FloatMatrix(const FloatMatrix& other) : FloatMatrix(other.view()) {}

FloatMatrix::FloatMatrix(FloatMatrix&& other) noexcept
    : memory_(std::move(other.memory_)), view_(std::exchange(other.view_, {})) {}

FloatMatrix& FloatMatrix::operator=(const FloatMatrix& other) {
  if (this != &other) *this = FloatMatrix(other);
  return *this;
}

FloatMatrix& FloatMatrix::operator=(FloatMatrix&& other) noexcept {
  memory_ = std::move(other.memory_);
  view_ = std::exchange(other.view_, {});
  return *this;
}

std::vector<float> FloatMatrix::flat() const {
  std::vector<float> values(rows() * columns());
  copy(view_, {values.data(), rows(), columns(), columns()});
  return values;
}

void copy(ConstView from, View to) {
  for (std::size_t i = 0; i < from.rows; ++i) std::copy_n(from.row(i), from.columns, to.row(i));
}

void fill(View values, float value) {
  for (std::size_t i = 0; i < values.rows; ++i) std::fill_n(values.row(i), values.columns, value);
}

void blend(float keep, View to, float weight, ConstView from) {
  for (std::size_t i = 0; i < to.rows; ++i) {
    for (std::size_t j = 0; j < to.columns; ++j) to(i, j) = keep * to(i, j) + weight * from(i, j);
  }
}

double dot(ConstView a, ConstView b) {
  constexpr std::size_t ways = 8;  // Separate sums, which the compiler may keep in vectors.
  std::array<double, ways> sums{};
  double total = 0;
  for (std::size_t i = 0; i < a.rows; ++i) {
    const float* x = a.row(i);
    const float* y = b.row(i);
    std::size_t j = 0;
    for (; j + ways <= a.columns; j += ways) {
      for (std::size_t k = 0; k < ways; ++k) sums[k] += double{x[j + k]} * y[j + k];
    }
    for (; j < a.columns; ++j) total += double{x[j]} * y[j];
  }
  for (const double sum : sums) total += sum;
  return total;
}

double norm(ConstView values) { return std::sqrt(dot(values, values)); }

}  // namespace rankstream
