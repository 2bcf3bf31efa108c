#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "core/require.h"
#include "core/rows.h"
#include "io/envelope.h"
#include "io/quantized.h"
#include "io/stored_matrix.h"

namespace rankstream::io {

/// Takes a saved file apart. The kernels trust shapes and positions, so a file must not be able to
/// choose them.
struct FileReader {
  TensorFile& file;
  const std::string& source;

  void require(bool holds, std::string_view what) const {
    if (!holds)
      refuse("{}: {} in its metadata do not fit its tensors. Copy or make the file again.", source,
             what);
  }

  template <class Enum>
  [[nodiscard]] Enum word(const Json& name) const {
    return word_from<Enum>(name, source);
  }

  /// The list under `key`, if there is one, of numbers below `end`.
  [[nodiscard]] std::vector<std::size_t> positions(const Json& object, const char* key,
                                                   std::size_t end) const {
    std::vector<std::size_t> found;
    for (const Json& entry : object.value(key, Json::array()))
      require(found.emplace_back(count_from(entry)) < end, "the columns");
    return found;
  }

  /// Removes a tensor from the file. A length of `absent` matches every other.
  template <class T = float>
  [[nodiscard]] std::vector<T> take(const std::string& name,
                                    const std::vector<std::size_t>& shape) const {
    auto tensor = file.tensors.extract(name);
    require(tensor && std::ranges::equal(shape, tensor.mapped().shape,
                                         [](std::size_t wanted, std::size_t found) {
                                           return wanted == absent || wanted == found;
                                         }),
            "the shapes");
    require(std::is_floating_point_v<T> ||
                std::holds_alternative<std::vector<T>>(tensor.mapped().values),
            "the types");
    std::vector<T> values = tensor.mapped().template take<T>();
    require(std::ranges::all_of(values, [](T value) { return std::isfinite(value); }),
            "the numbers");
    return values;
  }

  /// It may have been stored narrowly.
  [[nodiscard]] FloatMatrix take_matrix(const std::string& name, std::size_t rows,
                                        std::size_t columns) const {
    std::vector<float> values = take(name, {rows, columns});
    if (file.tensors.contains(exponents_name(name))) {
      std::vector<float> steps = take(exponents_name(name), {columns});
      for (float& step : steps) step = std::exp2(step);
      for (std::size_t k = 0; k < values.size(); ++k)
        require(std::isfinite(values[k] *= steps[k % columns]), "the numbers");
    }
    return FloatMatrix(ConstView{values.data(), rows, columns, columns});
  }
};

[[nodiscard]] inline StoredTensor stored(const FloatMatrix& matrix) {
  return {{matrix.rows(), matrix.columns()}, matrix.flat()};
}
template <class T>
[[nodiscard]] StoredTensor stored(const std::vector<T>& values) {
  return {{values.size()}, values};
}

}  // namespace rankstream::io
