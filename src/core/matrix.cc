#include "core/matrix.h"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <memory>
#include <new>
#include <utility>

#include "core/pages.h"

namespace rankstream {
namespace {

constexpr std::size_t vector_bytes = vector_floats * sizeof(float);

// aligned_alloc takes ten times as long as malloc, which tells when one row is answered, and cannot
// leave fresh pages for the system to zero. So a block has room to start on a boundary.
std::size_t boundary_for(std::size_t bytes) {
  return bytes >= huge_page ? huge_page : vector_bytes;
}

}  // namespace

void FloatMatrix::Release::operator()(float* memory) const { std::free(memory); }

// Rows that lie a multiple of 512 bytes apart compete for a few cache sets.
std::size_t FloatMatrix::stride_for(std::size_t columns) {
  const std::size_t padded = round_up(columns, vector_floats);
  return padded > 0 && padded % 128 == 0 ? padded + vector_floats : padded;
}

std::size_t FloatMatrix::bytes_for(std::size_t rows, std::size_t columns) {
  const std::size_t bytes = rows * stride_for(columns) * sizeof(float);
  return bytes >= huge_page ? round_up(bytes, huge_page) : bytes;
}

void FloatMatrix::allocate(std::size_t rows, std::size_t columns, bool zeros) {
  const std::size_t stride = stride_for(columns);
  if (stride > 0 && rows > std::numeric_limits<std::size_t>::max() / 8 / stride) {
    throw std::bad_alloc();
  }
  const std::size_t bytes = bytes_for(rows, columns);
  const std::size_t boundary = boundary_for(bytes);
  std::size_t room = bytes + boundary - alignof(std::max_align_t);
  void* start = zeros ? std::calloc(room, 1) : std::malloc(room);
  if (start == nullptr) throw std::bad_alloc();
  memory_.reset(static_cast<float*>(start));
  std::align(boundary, bytes, start, room);
  if (bytes >= huge_page) prefer_huge_pages(start, bytes);
  view_ = {static_cast<float*>(start), rows, columns, stride};
}

FloatMatrix FloatMatrix::for_overwrite(std::size_t rows, std::size_t columns) {
  FloatMatrix matrix;
  matrix.allocate(rows, columns, false);
  return matrix;
}

FloatMatrix FloatMatrix::column(std::size_t rows) {
  FloatMatrix matrix(1, rows + vector_floats);
  matrix.view_ = {matrix.view_.data, rows, 1, 1};
  return matrix;
}

FloatMatrix::FloatMatrix(std::size_t rows, std::size_t columns) {
  // A block this large comes as fresh pages, which calloc need not touch.
  constexpr std::size_t fresh_floats = 8 * huge_page;
  const bool fresh = rows * stride_for(columns) >= fresh_floats;
  allocate(rows, columns, fresh);
  if (!fresh) std::ranges::fill(storage(), 0.0F);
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

}  // namespace rankstream
