#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstddef>
#include <limits>
#include <span>
#include <string>
#include <vector>

namespace rankstream {

using Shape = std::vector<std::size_t>;

inline std::size_t saturating_product(std::size_t a, std::size_t b) {
  std::size_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? std::numeric_limits<std::size_t>::max() : product;
}

/// The product of the lengths, or the largest size if that would overflow.
inline std::size_t entries(std::span<const std::size_t> shape) {
  std::size_t count = 1;
  for (const std::size_t length : shape) count = saturating_product(count, length);
  return count;
}

/// "2 x 3 x 4".
inline std::string shape_text(const Shape& shape) {
  return fmt::format("{}", fmt::join(shape, " x "));
}

/// Writes the index on each axis of the entry at row-major position `place`.
inline void unravel(std::size_t place, std::span<const std::size_t> shape,
                    std::span<std::size_t> index) {
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    index[axis] = place % shape[axis];
    place /= shape[axis];
  }
}

/// Moves `index` to the next entry in row-major order; false if that wraps around to the first.
inline bool advance_index(std::span<std::size_t> index, std::span<const std::size_t> shape) {
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (++index[axis] < shape[axis]) return true;
    index[axis] = 0;
  }
  return false;
}

/// The values of an array whose first index runs fastest, in row-major order.
inline std::vector<double> from_column_major(const std::vector<double>& values,
                                             const Shape& shape) {
  std::vector<double> ordered(values.size());
  Shape index(shape.size());
  for (double& value : ordered) {
    std::size_t place = 0;
    for (std::size_t axis = shape.size(); axis-- > 0;) place = place * shape[axis] + index[axis];
    value = values[place];
    advance_index(index, shape);
  }
  return ordered;
}

}  // namespace rankstream
