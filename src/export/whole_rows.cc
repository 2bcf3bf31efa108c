#include <utility>

#include "export/export.h"

namespace rankstream::exporting {

model::Model as_exported(model::Model model) {
  const spec::DataSpec held = model.spec;
  if (held.places.empty() || !model.is_affine() ||
      held.width() > io::max_columns + held.targets.size())
    return model;
  spec::DataSpec& spec = model.spec;
  spec.places = spec.inputs = {};
  spec.fields.assign(held.width(), {});
  const std::vector<encode::NumberCode> codes = std::exchange(model.encoder.numbers, {});
  std::vector<std::size_t> features;  // For each held input.
  const std::size_t base = held.fields[0].name == "0" ? 0 : 1;
  for (std::size_t place = 0, field = 0; place < spec.fields.size(); ++place) {
    const bool is_held = held.places[field] == place;
    const std::size_t j = features.size();
    const bool is_input = is_held && j < codes.size() && held.inputs[j] == field;
    if (spec.named) spec.fields[place].name = std::to_string(place + base);
    if (is_held) ++field;
    if (is_held && !is_input) continue;
    if (is_input) features.push_back(spec.inputs.size());
    model.encoder.numbers.emplace_back(is_input ? codes[j] : encode::NumberCode()).input =
        spec.inputs.size();
    spec.inputs.push_back(place);
  }
  std::vector<Layer> layers = model.layers();
  Layer& first = layers[0];
  io::require_room(4 * sizeof(double) * first.outputs * spec.inputs.size(), "The export");
  std::vector<double> weights(first.outputs * spec.inputs.size());
  for (std::size_t k = 0; k < first.weight.size(); ++k)
    weights[k / first.inputs * spec.inputs.size() + features[k % first.inputs]] = first.weight[k];
  first.weight = std::move(weights);
  first.inputs = spec.inputs.size();
  model.set_layers(std::move(layers), model.precision());
  return model;
}

}  // namespace rankstream::exporting
