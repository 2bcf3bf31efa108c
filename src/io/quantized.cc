#include "io/quantized.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "io/file_reader.h"

namespace rankstream::io {
namespace {

template <class Integer>
bool add_as(const std::string& name, const FloatMatrix& matrix, TensorFile& file) {
  std::vector<std::int8_t> exponents;
  std::vector<Integer> values(matrix.rows() * matrix.columns());
  std::vector<float> column(matrix.rows());
  for (std::size_t j = 0; j < matrix.columns(); ++j) {
    for (std::size_t i = 0; i < column.size(); ++i) column[i] = matrix(i, j);
    const int exponent = exponent_for(column, std::numeric_limits<Integer>::max());
    exponents.push_back(static_cast<std::int8_t>(exponent));
    const float factor = std::ldexp(1.0F, -exponent);
    for (std::size_t i = 0; i < column.size(); ++i) {
      if (std::trunc(column[i] * factor) != column[i] * factor) return false;
      values[i * matrix.columns() + j] = static_cast<Integer>(column[i] * factor);
    }
  }
  file.tensors[name] = {{matrix.rows(), matrix.columns()}, std::move(values)};
  file.tensors[exponents_name(name)] = stored(exponents);
  return true;
}

}  // namespace

int exponent_for(std::span<const float> values, float largest) {
  constexpr int lowest = -100;  // Smaller floats would be denormal.
  float peak = 0;
  for (const float value : values) peak = std::max(peak, std::abs(value));
  return std::max(peak > 0 ? static_cast<int>(std::ceil(std::log2(double{peak} / largest))) : 0,
                  lowest);
}

void quantize_rows(View matrix, std::size_t bytes) {
  for (std::size_t i = 0; i < matrix.rows; ++i) {
    const std::span row(matrix.row(i), matrix.columns);
    const float step = std::ldexp(1.0F, exponent_for(row, bytes == 1 ? INT8_MAX : INT16_MAX));
    for (float& value : row) value = std::round(value / step) * step + 0.0F;
  }
}

// With few rows, the second tensor would cost more than it saves.
void add_narrowly(const std::string& name, const FloatMatrix& matrix, TensorFile& file) {
  constexpr std::size_t fewest = 64;
  if (matrix.rows() * matrix.columns() < fewest ||
      !(add_as<std::int8_t>(name, matrix, file) || add_as<std::int16_t>(name, matrix, file)))
    file.tensors[name] = stored(matrix);
}

}  // namespace rankstream::io
