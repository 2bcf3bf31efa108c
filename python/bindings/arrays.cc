#include "arrays.h"

#include "options.h"

namespace rankstream::python {

nb::object to_python(const io::Json& json) {
  if (json.is_object()) {
    const nb::dict members;
    for (const auto& [key, value] : json.items()) members[nb::cast(key)] = to_python(value);
    return nb::borrow(members);
  }
  if (json.is_array()) {
    nb::list items;
    for (const io::Json& item : json) items.append(to_python(item));
    return items;
  }
  if (json.is_string()) return to_text(json.get_ref<const std::string&>());
  if (json.is_boolean()) return nb::cast(json.get<bool>());
  if (json.is_number_unsigned()) return nb::cast(json.get<std::uint64_t>());
  if (json.is_number_integer()) return nb::cast(json.get<std::int64_t>());
  return json.is_number() ? nb::cast(json.get<double>()) : nb::none();
}

std::vector<Layer> layers_of(const LayerArrays& arrays) {
  std::vector<Layer> layers;
  for (const auto& [weight, bias, activation] : arrays) {
    layers.push_back({weight.shape(1), weight.shape(0), values_of(weight), values_of(bias),
                      named<Activation>("An activation", activation)});
  }
  return layers;
}

nb::list to_python(std::vector<Layer> layers) {
  nb::list arrays;
  for (Layer& layer : layers) {
    arrays.append(nb::make_tuple(to_array(std::move(layer.weight), {layer.outputs, layer.inputs}),
                                 to_array(std::move(layer.bias), {layer.outputs}),
                                 name_of(layer.activation)));
  }
  return arrays;
}

}  // namespace rankstream::python
