#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <variant>
#include <vector>

namespace rankstream {

/// Row-major doubles.
struct Matrix {
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::vector<double> values = std::vector<double>(rows * columns);  ///< Zeros unless given.

  [[nodiscard]] double& operator()(std::size_t i, std::size_t j) { return values[i * columns + j]; }
  [[nodiscard]] double operator()(std::size_t i, std::size_t j) const {
    return values[i * columns + j];
  }
  bool operator==(const Matrix&) const = default;
};

/// Row-major doubles that belong to the caller. The library does not change them.
struct TensorView {
  const double* data = nullptr;
  std::vector<std::size_t> shape = {};
};

struct Tensor {
  std::vector<std::size_t> shape = {};
  std::vector<double> values = {};  ///< Row-major.

  operator TensorView() const { return {values.data(), shape}; }
};

/// The entries of a tensor that are not 0, or that are known, in any order. Repeats add up.
struct SparseTensor {
  std::vector<std::size_t> shape = {};
  std::vector<std::uint32_t> indices = {};  ///< For each entry in turn, one on each axis, from 0.
  std::vector<double> values = {};
};

struct ReadTensorOptions {
  std::string name = {};          ///< Which tensor of a safetensors file; needed if it has several.
  bool unlisted_missing = false;  ///< Entries that a list of coordinates lacks are NaN, not 0.
};

/// Reads npy, safetensors, FROSTT coordinates or Tensor Toolbox text, compressed or not.
[[nodiscard]] Tensor read_tensor(const std::filesystem::path& path,
                                 const ReadTensorOptions& options = {});

/// The same, but a file that lists coordinates stays sparse.
[[nodiscard]] std::variant<Tensor, SparseTensor> read_any_tensor(const std::filesystem::path& path,
                                                                 const std::string& name = {});

}  // namespace rankstream
