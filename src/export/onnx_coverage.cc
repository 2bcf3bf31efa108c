#include "export/onnx_coverage.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "export/onnx_trees.h"

namespace rankstream::exporting {
namespace {

std::string add_sets(Graph& graph, const std::string& probabilities, std::size_t classes,
                     double least) {
  const RowList all = rows_in({0, classes});
  const std::string likeliest =
      graph.node("Equal", {graph.node("ArgMax", {probabilities}, {{"axis", 1}}),
                           graph.integers({all.begin(), all.end()})});
  const std::string likely = graph.node("GreaterOrEqual", {probabilities, graph.scalar(least)});
  return graph.node("Cast", {graph.node("Or", {likeliest, likely})},
                    {{"to", static_cast<std::int64_t>(OnnxType::float32)}}, "set");
}

// The logarithm of the trees' factor on the size of an error.
std::string add_spread(Graph& graph, const model::Model& model, const RichFeatures& features,
                       const std::string& scaled) {
  const model::ErrorScale& spread = model.coverage.spread;
  encode::Binning binning;
  for (const std::vector<float>& edges : spread.edges)
    binning.codes.push_back({.formula = encode::Formula::number, .edges = edges, .gap = 1});
  for (const std::size_t code : spread.codes)
    binning.codes.push_back(model.encoder.binning.codes[code]);
  std::vector columns{scaled};
  if (!spread.codes.empty())
    columns.push_back(graph.columns_of(features.of({.binned = true}),
                                       {spread.codes.begin(), spread.codes.end()}));
  return add_trees(graph, graph.join(columns), spread.trees->sum(), binning, model.outputs());
}

}  // namespace

std::vector<std::string> add_coverage(Graph& graph, const model::Model& model,
                                      const RichFeatures& features, const std::string& answers,
                                      double coverage) {
  const model::Coverage& known = model.coverage;
  const spec::Target& target = model.spec.target;
  const std::size_t level = known.level_for(coverage);
  if (!target.classes.empty())
    return {add_sets(graph, answers, target.outputs(), known.lows(0, level))};
  const auto node = [&](const char* operation, const std::string& a, const std::string& b) {
    return graph.node(operation, {a, b});
  };
  const auto each = [&](const auto& value_of) {
    constexpr double largest = std::numeric_limits<float>::max();
    std::vector<double> values(target.outputs());
    for (std::size_t k = 0; k < values.size(); ++k)
      values[k] = std::clamp<double>(value_of(k), -largest, largest);
    return graph.floats("coverage", values);
  };
  const std::string factor = graph.floats("coverage", target.factor);
  const std::string floor = each(
      [&](std::size_t k) { return target.limits.empty() ? -HUGE_VAL : target.limits[k].lowest; });
  const std::string scaled = node(
      "Mul",
      node("Sub", answers, each([&](std::size_t k) { return model::scaled_origin(target, k); })),
      factor);
  std::string size =
      node("Pow", node("Add", graph.node("Relu", {scaled}), graph.scalar(model::ErrorScale::lift)),
           graph.floats("coverage", known.spread.powers));
  if (known.spread.trees)
    size = node("Mul", size, graph.node("Exp", {add_spread(graph, model, features, scaled)}));
  const auto end_at = [&](const Matrix& multiples) {
    const std::string step =
        each([&](std::size_t k) { return multiples(k, level) / target.factor[k]; });
    return node("Max", node("Add", answers, node("Mul", size, step)), floor);
  };
  const std::string from_zero =
      node("Less", scaled, each([&](std::size_t k) { return known.zero_below[k]; }));
  std::string low = graph.node("Where", {from_zero, floor, end_at(known.lows)});
  std::string high = end_at(known.highs);

  // From here on, widths are in units of the target's scale, whose squares a float can hold.
  std::string added = graph.scalar(0);
  const double reach = model::normal_reach(model::coverage_at(level));
  for (const model::Coverage::Blank& blank : known.blanks) {
    const std::string square = each(
        [&](std::size_t k) { return std::pow(reach * blank.errors[k] * target.factor[k], 2); });
    added = node("Add", added,
                 node("Mul", graph.cast(features.is_gap(blank.input), OnnxType::float32), square));
  }
  if (!features.exposure.empty()) {
    const std::string exposed = graph.node("Sign", {features.exposure});
    low = node("Mul", low, exposed);
    high = node("Mul", high, exposed);
    added = node("Mul", added, node("Mul", features.exposure, features.exposure));
  }
  const std::string half =
      node("Mul", node("Mul", node("Sub", high, low), factor), graph.scalar(0.5));
  const std::string wider = graph.node("Sqrt", {node("Add", node("Mul", half, half), added)});
  const std::string more = node("Div", node("Sub", wider, half), factor);
  return {graph.node("Max", {node("Sub", low, more), floor}, {}, "low"),
          graph.node("Add", {high, more}, {}, "high")};
}

}  // namespace rankstream::exporting
