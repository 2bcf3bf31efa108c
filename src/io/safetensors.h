#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace rankstream::io {

struct StoredTensor {
  std::vector<std::size_t> shape = {};
  std::variant<std::vector<float>, std::vector<double>, std::vector<std::uint16_t>,
               std::vector<std::int16_t>, std::vector<std::int8_t>>
      values = {};  ///< Row-major.

  /// Moves the values out, converting them if they are of another type.
  template <class T>
  [[nodiscard]] std::vector<T> take() {
    if (auto* same = std::get_if<std::vector<T>>(&values)) return std::move(*same);
    return std::visit([](const auto& all) { return std::vector<T>(all.begin(), all.end()); },
                      values);
  }
  [[nodiscard]] std::string_view bytes() const;
};

struct TensorFile {
  std::map<std::string, StoredTensor> tensors = {};
  std::string metadata = {};  ///< The string under the key "rankstream"; empty if there is none.
  bool altered = false;       ///< It has a checksum, which its contents do not match.
};

[[nodiscard]] bool is_safetensors(std::string_view bytes);

/// F32, U16, I16 and I8 tensors keep their type, and those of every other real type become doubles.
[[nodiscard]] TensorFile parse_safetensors(std::string_view bytes, std::string_view source);

[[nodiscard]] TensorFile read_safetensors(const std::filesystem::path& path);

/// Equal contents give equal bytes.
[[nodiscard]] std::string format_safetensors(const TensorFile& file);

}  // namespace rankstream::io
