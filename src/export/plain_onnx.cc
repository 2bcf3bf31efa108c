#include <algorithm>

#include "export/export.h"
#include "export/onnx_graph.h"
#include "model/rescale.h"

namespace rankstream::exporting {

std::string to_plain_onnx(const Network::Contents& network, const std::string& statement) {
  const features::Preprocessing& plan = network.preprocessing;
  if (plan.is_guarded()) {
    refuse(
        "{}: treats gaps or wild values apart, which plain layers cannot. Train it on rows without "
        "them, or leave `inputs=plain` out.",
        network.source);
  }
  std::vector<Layer> layers = model::absorb_scaling(network);
  const bool classifies = plan.targets.task != Task::regress;
  if (classifies) layers.back().activation = Activation::identity;
  // Floats would lose digits to the offsets in the biases. But onnxruntime has no Erf for doubles.
  const bool floats = std::ranges::count(layers, Activation::gelu, &Layer::activation) > 0 ||
                      (network.precision == Precision::float32 && !network.domain.empty());
  Graph graph(floats ? OnnxType::float32 : OnnxType::float64);
  std::string x = graph.input("input", layers[0].inputs);
  const std::string output = classifies ? "logits" : "prediction";
  const bool ends_in_sums = layers.back().activation == Activation::identity;
  for (std::size_t i = 0; i < layers.size(); ++i) {
    x = graph.layer(fmt::format("layers.{}", i), layers[i], x,
                    i + 1 == layers.size() && ends_in_sums ? output : "");
  }
  if (!ends_in_sums) x = graph.node("Identity", {x}, {}, output);
  return graph.seal(x, input_names(network, Inputs::plain), features::output_names(plan),
                    statement);
}

std::string to_input_bounds(const Network::Contents& network) {
  const features::Preprocessing& plan = network.preprocessing;
  const features::Schema& schema = plan.schema;
  if (network.domain.empty() && schema.extents.empty()) return {};
  std::vector<features::Extent> ranges(plan.given_features(), {0, 1});  // As for indicators.
  const std::vector<std::size_t> firsts = plan.first_features();
  for (std::size_t i = 0; i < schema.inputs.size(); ++i) {
    if (schema.fields[schema.inputs[i]].kind == features::Kind::text) continue;
    ranges[firsts[i]] = network.domain.empty()
                            ? schema.extents[i]
                            : features::Extent{network.domain[i].lower, network.domain[i].upper};
  }
  io::Json bounds = io::Json::array();
  for (const auto& [lowest, highest] : ranges)
    bounds.push_back({{"key", bounds.size()}, {"lower_bound", lowest}, {"upper_bound", highest}});
  return bounds.dump() + '\n';
}

}  // namespace rankstream::exporting
