#include <algorithm>
#include <cmath>

#include "export/export.h"
#include "export/onnx_columns.h"
#include "features/match.h"

namespace rankstream::exporting {
namespace {

// The matrix of features, in which a gap in a text column makes all its indicators NaN.
std::string add_features(Graph& graph, const features::Preprocessing& preprocessing,
                         OnnxType type) {
  const features::Schema& schema = preprocessing.schema;
  std::vector<std::string> parts = add_column_inputs(graph, schema);
  auto categories = preprocessing.inputs.categories.begin();
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (schema.fields[schema.inputs[i]].kind != features::Kind::text) continue;
    const std::string level = add_levels(graph, parts[i], *categories, schema.spelling);
    const std::string gap = graph.node(
        "Equal", {level, graph.integers({static_cast<double>(categories->levels.size() + 1)})});
    parts[i] = graph.node(
        "Where", {gap, graph.scalar(NAN), add_indicators(graph, level, categories->width(), type)});
    ++categories;
  }
  return graph.join(parts);
}

std::string add_preprocessing(Graph& graph, const Network::Contents& network, std::string x,
                              OnnxType type) {
  const features::Preprocessing& plan = network.preprocessing;
  const features::InputEncoding& encoding = plan.inputs;
  const std::vector<std::size_t> firsts = plan.first_features();
  x = add_fences(graph, x, plan.given_features(), features::fences_on(plan.schema, firsts));
  if (!encoding.flagged.empty()) {
    std::vector<double> flagged;
    flagged.reserve(encoding.flagged.size());
    for (const std::size_t input : encoding.flagged)
      flagged.push_back(static_cast<double>(firsts[input]));
    x = graph.join({x, graph.cast(graph.node("IsNaN", {graph.columns_of(x, flagged)}), type)});
  }
  const std::string gaps = graph.node("IsNaN", {x});
  x = graph.node("Where", {gaps, graph.floats("fill", encoding.fill), x});
  if (encoding.scale == Scale::none) return x;
  x = graph.node("Sub", {x, graph.floats("offset", encoding.offset)});
  // An offset that a float cannot hold is taken off in two parts, which loses nothing.
  std::vector<double> rest = encoding.offset;
  for (double& value : rest) value -= model::stored_as(network.precision, value);
  if (std::ranges::any_of(rest, [](double value) { return value != 0; })) {
    x = graph.node("Sub", {x, graph.floats("offset_rest", rest)});
  }
  return graph.node("Mul", {x, graph.floats("factor", encoding.factor)});
}

}  // namespace

std::string to_onnx(const Network::Contents& network, Inputs inputs, const std::string& statement) {
  const features::Preprocessing& preprocessing = network.preprocessing;
  // onnxruntime has no Erf for doubles. No approximation uses it, so no bound is lost.
  const bool has_erf = std::ranges::count(network.layers, Activation::gelu, &Layer::activation) > 0;
  const OnnxType type =
      has_erf || network.precision == Precision::float32 ? OnnxType::float32 : OnnxType::float64;
  Graph graph(type);
  std::string x = inputs == Inputs::columns ? add_features(graph, preprocessing, type)
                                            : graph.input("input", preprocessing.given_features());
  x = add_preprocessing(graph, network, x, type);
  for (std::size_t i = 0; i < network.layers.size(); ++i)
    x = graph.layer(fmt::format("layers.{}", i), network.layers[i], x);
  return graph.finish(x, preprocessing.schema, preprocessing.targets, input_names(network, inputs),
                      statement);
}

std::vector<std::string> input_names(const Network::Contents& network, Inputs inputs) {
  if (inputs == Inputs::columns) return column_names(network.preprocessing.schema);
  std::vector<std::string> names = features::feature_names(network.preprocessing);
  names.resize(network.preprocessing.given_features());
  return names;
}

}  // namespace rankstream::exporting
