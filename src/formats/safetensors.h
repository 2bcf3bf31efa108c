#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace rankstream::formats {

struct StoredTensor {
  std::vector<std::size_t> shape = {};
  std::vector<float> values = {};  ///< Row-major.
};

struct TensorFile {
  std::map<std::string, StoredTensor> tensors = {};
  std::string metadata = {};  ///< The string under the key "rankstream"; empty if there is none.
};

[[nodiscard]] bool is_safetensors(std::string_view bytes);

/// Takes F32 tensors, and F64 ones, which are rounded.
[[nodiscard]] TensorFile parse_safetensors(std::string_view bytes, std::string_view source);

/// Equal contents give equal bytes.
[[nodiscard]] std::string format_safetensors(const TensorFile& file);

}  // namespace rankstream::formats
