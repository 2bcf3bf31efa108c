#include <algorithm>

#include "export/export.h"
#include "export/onnx_graph.h"

namespace rankstream::exporting {

std::string to_plain_onnx(const model::Model& model, const PlainLayers& plain,
                          const std::string& statement) {
  const std::vector<Layer>& layers = plain.layers;
  // Floats would lose digits to the offsets in the biases. But onnxruntime has no Erf for doubles.
  const bool floats = std::ranges::count(layers, Activation::gelu, &Layer::activation) > 0 ||
                      (model.precision() == Precision::float32 && !model.domain.empty());
  Graph graph(floats ? OnnxType::float32 : OnnxType::float64);
  std::string x = graph.input("input", layers[0].inputs);
  const bool ends_in_sums = layers.back().activation == Activation::identity;
  for (std::size_t i = 0; i < layers.size(); ++i) {
    x = graph.layer(fmt::format("layers.{}", i), layers[i], x,
                    i + 1 == layers.size() && ends_in_sums ? plain.output : "");
  }
  if (!ends_in_sums) x = graph.node("Identity", {x}, {}, plain.output);
  return graph.seal({x}, plain.inputs, model.spec.target.output_names(), statement);
}

std::string to_input_bounds(const PlainLayers& plain) {
  io::Json bounds = io::Json::array();
  for (const auto& [lowest, highest] : plain.ranges)
    bounds.push_back({{"key", bounds.size()}, {"lower_bound", lowest}, {"upper_bound", highest}});
  return bounds.dump() + '\n';
}

}  // namespace rankstream::exporting
