#include <algorithm>
#include <limits>
#include <utility>

#include "export/export.h"
#include "export/onnx_coverage.h"
#include "export/onnx_trees.h"

namespace rankstream::exporting {
namespace {

// Numbers stay doubles until their offsets are off, if any of the columns come so.
std::string add_plain_features(Graph& graph, const model::Model& network, Inputs inputs,
                               OnnxType type) {
  const encode::PlainLayout layout(network.encoder);
  const bool wide =
      inputs == Inputs::columns &&
      std::ranges::count(encode::needs_doubles(network.encoder, network.spec.inputs.size()), true) >
          0;
  const OnnxType cells = wide ? OnnxType::float64 : type;
  std::string x;
  if (inputs == Inputs::columns) {
    std::vector<std::string> parts = add_column_inputs(graph, network, type);
    for (const encode::NumberCode& code : network.encoder.numbers)
      parts[code.input] = graph.cast(parts[code.input], cells);
    for (const encode::CategoryCode& code : network.encoder.categories)
      parts[code.input] = add_indicators(
          graph, add_levels(graph, parts[code.input], code, network.spec), code, cells);
    x = graph.join(parts);
  } else {
    x = graph.input("input", layout.given_features());
  }
  x = add_gaps(graph, x, cells, layout.given_features(), network.spec, layout.firsts);
  if (!layout.flagged.empty()) {
    std::vector<double> flagged(layout.flagged.size());
    std::ranges::transform(layout.flagged, flagged.begin(),
                           [&](std::size_t input) { return layout.firsts[input]; });
    x = graph.join({x, graph.cast(graph.node("IsNaN", {graph.columns_of(x, flagged)}), cells)});
  }
  x = graph.node("Where", {graph.node("IsNaN", {x}), graph.floats("fill", layout.fill, cells), x});
  if (network.encoder.scale == Scale::none) return x;
  x = graph.node("Sub", {x, graph.floats("offset", layout.offset, cells)});
  // An offset that a float cannot hold is taken off in two parts, which loses nothing.
  std::vector<double> rest = layout.offset;
  for (double& value : rest)
    value -= cells == OnnxType::float32 ? static_cast<float>(value) : value;
  if (std::ranges::any_of(rest, [](double value) { return value != 0; }))
    x = graph.node("Sub", {x, graph.floats("offset_rest", rest)});
  x = graph.node("Mul", {x, graph.floats("factor", layout.factor, cells)});
  return wide ? graph.cast(x, type) : x;
}

// Continues the graph from a member's features to its outputs.
class MemberWriter final : public model::Exporter {
 public:
  MemberWriter(Graph& graph, const model::Model& model, std::string features, std::string prefix)
      : output(std::move(features)), graph_(graph), model_(model), prefix_(std::move(prefix)) {}

  void add_layers(const std::vector<Layer>& layers) override {
    for (std::size_t i = 0; i < layers.size(); ++i)
      output = graph_.layer(fmt::format("{}layers.{}", prefix_, i), layers[i], output);
  }

  void add_trees(const model::TreeSum& sum) override {
    output = exporting::add_trees(graph_, output, sum, model_.encoder.binning, model_.outputs());
  }

  std::string output;

 private:
  Graph& graph_;
  const model::Model& model_;
  std::string prefix_;
};

std::string add_network(Graph& graph, const model::Model& network, Inputs inputs, OnnxType type) {
  MemberWriter writer(graph, network, add_plain_features(graph, network, inputs, type), "");
  network.members[0].predictor->export_to(writer);
  return writer.output;
}

std::string add_targets(Graph& graph, const spec::Target& target, std::string x) {
  x = graph.node("Add", {graph.node("Div", {x, graph.floats("target_factor", target.factor)}),
                         graph.floats("target_offset", target.offset)});
  if (target.limits.empty()) return x;
  std::vector<double> lows;
  std::vector<double> highs;
  constexpr double largest = std::numeric_limits<float>::max();
  for (const auto& [lowest, highest] : target.limits) {
    lows.push_back(std::max(lowest, -largest));
    highs.push_back(std::min(highest, largest));
  }
  return graph.node("Min", {graph.node("Max", {x, graph.floats("lowest_answer", lows)}),
                            graph.floats("highest_answer", highs)});
}

std::string add_ensemble(Graph& graph, const model::Model& ensemble, const RichFeatures& features) {
  std::string sum = graph.floats("bias", ensemble.bias);
  for (std::size_t m = 0; const auto& [predictor, weight] : ensemble.members) {
    MemberWriter writer(graph, ensemble, features.of(predictor->encoding),
                        fmt::format("members.{}.", m++));
    predictor->export_to(writer);
    sum = graph.node("Add", {sum, graph.node("Mul", {writer.output, graph.scalar(weight)})});
  }
  return graph.activate(ensemble.objective().link(), sum);
}

}  // namespace

std::string to_onnx(const model::Model& model, Inputs inputs, std::optional<double> coverage,
                    const std::string& statement) {
  // onnxruntime has no Erf for doubles. No approximation uses it, so no bound is lost.
  const bool doubles =
      model.precision() == Precision::float64 &&
      std::ranges::count(model.layers(), Activation::gelu, &Layer::activation) == 0;
  const OnnxType type = doubles ? OnnxType::float64 : OnnxType::float32;
  Graph graph(type);
  const RichFeatures features =
      model.is_network() ? RichFeatures() : add_rich_features(graph, model, inputs);
  std::string x = model.is_network() ? add_network(graph, model, inputs, type)
                                     : add_ensemble(graph, model, features);
  const spec::Target& target = model.spec.target;
  const bool numbers = target.task == Task::regress;
  if (numbers) x = add_targets(graph, target, x);
  if (!features.exposure.empty()) x = graph.node("Mul", {x, features.exposure});
  std::vector outputs{graph.node("Identity", {x}, {}, numbers ? "prediction" : "probabilities")};
  if (coverage)
    std::ranges::move(add_coverage(graph, model, features, x, *coverage),
                      std::back_inserter(outputs));
  return graph.seal(outputs, input_names(model, inputs), target.output_names(), statement);
}

std::vector<std::string> input_names(const model::Model& network, Inputs inputs) {
  if (inputs == Inputs::columns || !network.is_network()) return column_names(network.spec);
  std::vector<std::string> names = network.feature_names();
  names.resize(encode::PlainLayout(network.encoder).given_features());
  return names;
}

}  // namespace rankstream::exporting
