#include "export/export.h"
#include "io/bytes.h"
#include "io/limits.h"

namespace rankstream::exporting {
namespace {

Network::Contents with_every_input(Network::Contents network) {
  const features::Preprocessing held = network.preprocessing;
  auto& [schema, encoding, targets] = network.preprocessing;
  schema.places = schema.inputs = {};
  schema.fields.assign(held.schema.width(), {});
  encoding = {.scale = encoding.scale};
  std::vector<std::size_t> features;  // For each held input.
  const std::size_t base = held.schema.fields[0].name == "0" ? 0 : 1;
  for (std::size_t place = 0, field = 0; place < schema.fields.size(); ++place) {
    const bool is_held = held.schema.places[field] == place;
    const std::size_t j = features.size();
    const bool is_input = is_held && j < held.features() && held.schema.inputs[j] == field;
    if (schema.named) schema.fields[place].name = std::to_string(place + base);
    if (is_held) ++field;
    if (is_held && !is_input) continue;
    if (is_input) features.push_back(schema.inputs.size());
    schema.inputs.push_back(place);
    encoding.fill.push_back(is_input ? held.inputs.fill[j] : 0);
    encoding.offset.push_back(is_input ? held.inputs.offset[j] : 0);
    encoding.factor.push_back(is_input ? held.inputs.factor[j] : 1);
  }
  Layer& first = network.layers[0];
  io::require_room(4 * sizeof(double) * first.outputs * schema.inputs.size(), "The export");
  std::vector<double> weights(first.outputs * schema.inputs.size());
  for (std::size_t k = 0; k < first.weight.size(); ++k)
    weights[k / first.inputs * schema.inputs.size() + features[k % first.inputs]] = first.weight[k];
  first.weight = std::move(weights);
  first.inputs = schema.inputs.size();
  return network;
}

}  // namespace

Network as_exported(const Network& network) {
  const features::Preprocessing& plan = network.contents().preprocessing;
  if (plan.schema.places.empty() || !plan.is_affine() ||
      plan.schema.width() > io::max_columns + plan.schema.targets.size())
    return network;
  return Network(std::make_shared<const Network::Contents>(with_every_input(network.contents())));
}

}  // namespace rankstream::exporting
