#include "io/stored_matrix.h"

#include <algorithm>
#include <cmath>

#include "core/text.h"

namespace rankstream::io {
namespace {

Tensor take_finite(TensorFile& file, const std::string& name, std::size_t axes,
                   std::string_view source) {
  auto found = file.tensors.extract(name);
  if (found && found.mapped().shape.size() == axes) {
    Tensor tensor{found.mapped().shape, found.mapped().take<double>()};
    if (!tensor.values.empty() &&
        std::ranges::all_of(tensor.values, [](double x) { return std::isfinite(x); }))
      return tensor;
  }
  refuse("{}: its tensor {} is absent, misshapen or not finite. Make the file again.", source,
         name);
}

}  // namespace

std::vector<double> take_vector(TensorFile& file, const std::string& name,
                                std::string_view source) {
  return take_finite(file, name, 1, source).values;
}

Matrix take_matrix(TensorFile& file, const std::string& name, std::optional<std::size_t> rows,
                   std::optional<std::size_t> columns, std::string_view source) {
  Tensor tensor = take_finite(file, name, 2, source);
  if (rows.value_or(tensor.shape[0]) != tensor.shape[0] ||
      columns.value_or(tensor.shape[1]) != tensor.shape[1]) {
    refuse("{}: its tensor {} does not fit the others. Make the file again.", source, name);
  }
  return {tensor.shape[0], tensor.shape[1], std::move(tensor.values)};
}

}  // namespace rankstream::io
