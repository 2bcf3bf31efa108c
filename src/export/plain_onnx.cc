#include <algorithm>

#include "export/export.h"
#include "export/onnx_graph.h"
#include "model/rescale.h"

namespace rankstream::exporting {

std::string to_plain_onnx(const model::Model& network, const std::string& statement) {
  if (!network.spec.fences.empty() ||
      std::ranges::any_of(network.encoder.numbers, &encode::NumberCode::gaps)) {
    refuse(
        "{}: treats gaps or wild values apart, which plain layers cannot. Train it on rows without "
        "them, or leave `inputs=plain` out.",
        network.source);
  }
  std::vector<Layer> layers = model::absorb_scaling(network);
  const bool classifies = !network.objective().is_quadratic();
  if (classifies) layers.back().activation = Activation::identity;
  // Floats would lose digits to the offsets in the biases. But onnxruntime has no Erf for doubles.
  const bool floats = std::ranges::count(layers, Activation::gelu, &Layer::activation) > 0 ||
                      (network.precision() == Precision::float32 && !network.domain.empty());
  Graph graph(floats ? OnnxType::float32 : OnnxType::float64);
  std::string x = graph.input("input", layers[0].inputs);
  const std::string output = classifies ? "logits" : "prediction";
  const bool ends_in_sums = layers.back().activation == Activation::identity;
  for (std::size_t i = 0; i < layers.size(); ++i) {
    x = graph.layer(fmt::format("layers.{}", i), layers[i], x,
                    i + 1 == layers.size() && ends_in_sums ? output : "");
  }
  if (!ends_in_sums) x = graph.node("Identity", {x}, {}, output);
  return graph.seal(x, input_names(network, Inputs::plain), network.spec.target.output_names(),
                    statement);
}

std::string to_input_bounds(const model::Model& network) {
  const encode::PlainLayout layout(network.encoder);
  const spec::DataSpec& spec = network.spec;
  if (network.domain.empty() && spec.extents.empty()) return {};
  std::vector<spec::Extent> ranges(layout.given_features(), {0, 1});  // As for indicators.
  for (std::size_t i = 0; i < spec.inputs.size(); ++i) {
    if (spec.input(i).kind == table::Kind::text) continue;
    ranges[layout.firsts[i]] = network.domain.empty()
                                   ? spec.extents[i]
                                   : spec::Extent{network.domain[i].lower, network.domain[i].upper};
  }
  io::Json bounds = io::Json::array();
  for (const auto& [lowest, highest] : ranges)
    bounds.push_back({{"key", bounds.size()}, {"lower_bound", lowest}, {"upper_bound", highest}});
  return bounds.dump() + '\n';
}

}  // namespace rankstream::exporting
