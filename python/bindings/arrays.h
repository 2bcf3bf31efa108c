#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include <memory>
#include <utility>
#include <vector>

#include "io/json.h"
#include "rankstream/network.h"
#include "rankstream/tensor.h"

/// The private module rankstream._core. The package checks and converts arguments before they come
/// here, so nothing here copies an array to change its type.
namespace rankstream::python {

namespace nb = nanobind;

template <class T, class... Constraints>
using Input = nb::ndarray<const T, nb::c_contig, nb::device::cpu, Constraints...>;
using Vector = Input<double, nb::ndim<1>>;
using Grid = Input<double, nb::ndim<2>>;
using Positions = Input<std::uint32_t, nb::ndim<1>>;

template <class T, class... Constraints>
std::vector<T> values_of(const Input<T, Constraints...>& array) {
  return {array.data(), array.data() + array.size()};
}

inline Matrix matrix_of(const Grid& array) {
  return {array.shape(0), array.shape(1), values_of(array)};
}

inline TensorView view_of(const Input<double>& array) {
  TensorView view{array.data()};
  for (std::size_t axis = 0; axis < array.ndim(); ++axis) view.shape.push_back(array.shape(axis));
  return view;
}

/// A NumPy array that owns `values`.
template <class T>
nb::object to_array(std::vector<T> values, const std::vector<std::size_t>& shape) {
  auto kept = std::make_unique<std::vector<T>>(std::move(values));
  T* data = kept->data();
  const nb::capsule owner(
      kept.release(), [](void* memory) noexcept { delete static_cast<std::vector<T>*>(memory); });
  return nb::cast(nb::ndarray<nb::numpy, T>(data, shape.size(), shape.data(), owner));
}

inline nb::object to_array(Matrix matrix) {
  return to_array(std::move(matrix.values), {matrix.rows, matrix.columns});
}

inline nb::bytes to_bytes(const std::string& bytes) {
  return nb::bytes(bytes.data(), bytes.size());
}

/// A path in a message need not be UTF-8.
inline nb::object to_text(std::string_view text) {
  return nb::steal(
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace"));
}

/// Infinities stay what they are.
[[nodiscard]] nb::object to_python(const io::Json& json);

/// A weight (outputs x inputs), a bias and an activation's name for each layer.
using LayerArrays = std::vector<std::tuple<Grid, Vector, std::string>>;
[[nodiscard]] std::vector<Layer> layers_of(const LayerArrays& arrays);
[[nodiscard]] nb::list to_python(std::vector<Layer> layers);

}  // namespace rankstream::python
