#pragma once

#include <cstddef>
#include <string>

#include "core/matrix.h"
#include "io/safetensors.h"

/// Matrices whose columns are small integers times a power of two. Floats hold such numbers
/// exactly, so a model answers the same before and after it is saved.
namespace rankstream::io {

/// Rounds each row to integers of so many bytes, 1 or 2, times a power of two of its own.
void quantize_rows(View matrix, std::size_t bytes);

/// The least power of two that brings all the values within `largest`.
[[nodiscard]] int exponent_for(std::span<const float> values, float largest);

/// Stores a matrix as I8 or I16, with each column's exponent in a second tensor, if that loses
/// nothing. Else it is F32.
void add_narrowly(const std::string& name, const FloatMatrix& matrix, TensorFile& file);

[[nodiscard]] inline std::string exponents_name(const std::string& name) {
  return name + "_exponents";
}

}  // namespace rankstream::io
