#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/safetensors.h"
#include "rankstream/tensor.h"

namespace rankstream::io {

[[nodiscard]] inline StoredTensor stored(const Matrix& matrix) {
  return {{matrix.rows, matrix.columns}, matrix.values};
}

// These remove a tensor from `file`. They refuse one that is absent, empty, of another shape than
// the one given, or not finite.

[[nodiscard]] std::vector<double> take_vector(TensorFile& file, const std::string& name,
                                              std::string_view source);
[[nodiscard]] Matrix take_matrix(TensorFile& file, const std::string& name,
                                 std::optional<std::size_t> rows,
                                 std::optional<std::size_t> columns, std::string_view source);

}  // namespace rankstream::io
