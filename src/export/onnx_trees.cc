#include "export/onnx_trees.h"

#include <limits>
#include <numeric>

namespace rankstream::exporting {
namespace {

using encode::BinCode;
using encode::Formula;

std::string add_bin(Graph& graph, const BinCode& code, const std::string& x) {
  std::string bin = graph.integers({1});
  if (!code.edges.empty()) {
    const std::string edges = graph.floats("edges", {code.edges.begin(), code.edges.end()});
    const std::string above = graph.cast(graph.node("Greater", {x, edges}), OnnxType::int64);
    bin = graph.node("Add", {graph.node("ReduceSum", {above, graph.integers({1})}), bin});
  }
  return graph.node(
      "Where", {graph.node("IsNaN", {x}), graph.integers({static_cast<double>(code.gap)}), bin});
}

// Each row's position among the keys.
std::string add_cross(Graph& graph, const encode::Binning& binning, const encode::CrossCode& cross,
                      const std::vector<std::string>& columns,
                      const std::vector<std::string>& levels) {
  const auto whole = [&](std::int64_t value) {
    return graph.integers({static_cast<double>(value)});
  };
  std::string key = whole(0);
  for (const std::size_t parent : cross.parents) {
    const BinCode& code = binning.codes[parent];
    const std::string value =
        code.is_looked_up() ? levels[code.first] : add_bin(graph, code, columns[parent]);
    const std::string shifted = graph.node("Mul", {key, whole(encode::CrossCode::multiplier)});
    key =
        graph.node("Mod", {graph.node("Add", {shifted, value}), whole(encode::CrossCode::modulus)});
  }
  std::vector<std::int64_t> positions(cross.keys.size());
  std::iota(positions.begin(), positions.end(), 0);
  return graph.look_up(key, std::vector<std::int64_t>(cross.keys.begin(), cross.keys.end()),
                       positions, std::ssize(positions));
}

// A value is in a bin up to `high` if it is at most the edge above that bin.
void add_test(const kernels::Split& split, const BinCode& code, Graph::Forest& forest) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const char* mode = "BRANCH_LEQ";
  float threshold = infinity;
  if (code.is_looked_up()) {
    threshold = split.high;
    if (split.low > 0) mode = "BRANCH_EQ";
  } else if (split.high == 0) {
    threshold = -infinity;
    mode = "BRANCH_LT";
  } else if (split.high <= code.edges.size()) {
    threshold = code.edges[split.high - 1];
  }
  forest.modes.push_back(mode);
  forest.thresholds.push_back(threshold);
  forest.columns.push_back(split.column);
  forest.gaps_pass.push_back(
      !code.is_looked_up() && code.gap >= split.low && code.gap <= split.high ? 1 : 0);
}

void add_tree(const model::Tree& tree, std::int64_t number, const model::TreeSum& sum,
              const encode::Binning& binning, Graph::Forest& forest) {
  const std::size_t splits = tree.splits().size();
  for (std::size_t node = 0; node < splits + tree.leaves(); ++node) {
    forest.trees.push_back(number);
    forest.nodes.push_back(static_cast<std::int64_t>(node));
    forest.if_true.push_back(node < splits ? tree.children(node)[0] : 0);
    forest.if_false.push_back(node < splits ? tree.children(node)[1] : 0);
    if (node < splits) {
      add_test(tree.splits()[node], binning.codes[tree.splits()[node].column], forest);
      continue;
    }
    forest.modes.push_back("LEAF");
    forest.thresholds.push_back(0);
    forest.columns.push_back(0);
    forest.gaps_pass.push_back(0);
    for (std::size_t k = 0; k < sum.start.size(); ++k) {
      forest.leaf_trees.push_back(number);
      forest.leaf_nodes.push_back(static_cast<std::int64_t>(node));
      forest.leaf_outputs.push_back(static_cast<std::int64_t>(k));
      forest.leaf_values.push_back(tree.values_of(k)[node - splits]);
    }
  }
}

}  // namespace

std::string add_binned(Graph& graph, const encode::Binning& binning,
                       const std::function<std::string(const BinCode&)>& number_of,
                       const std::vector<std::string>& levels) {
  std::vector<std::string> columns;
  std::vector<std::string> crosses(binning.crosses.size());
  std::vector<std::string> used;
  std::vector<double> order;
  for (const BinCode& code : binning.codes) {
    std::string x;
    if (code.formula == Formula::number) {
      x = graph.cast(
          graph.node("Sub", {number_of(code), graph.scalar(code.offset, OnnxType::float64)}),
          OnnxType::float32);
    } else if (code.is_arithmetic()) {
      const char* other = code.formula == Formula::product ? "Mul" : "Sub";
      x = graph.node(code.formula == Formula::ratio ? "Div" : other,
                     {columns[code.first], columns[code.second]});
    } else if (code.is_looked_up()) {
      const bool crossed = code.formula == Formula::cross;
      if (crossed && crosses[code.first].empty())
        crosses[code.first] =
            add_cross(graph, binning, binning.crosses[code.first], columns, levels);
      x = graph.node("Gather", {graph.floats("bins", {code.table.begin(), code.table.end()}),
                                (crossed ? crosses : levels)[code.first]});
    }
    order.push_back(x.empty() ? 0 : static_cast<double>(used.size()));
    if (!x.empty()) used.push_back(x);
    columns.push_back(std::move(x));
  }
  return graph.columns_of(graph.join(used), order);
}

std::string add_trees(Graph& graph, const std::string& x, const model::TreeSum& sum,
                      const encode::Binning& binning, std::size_t outputs) {
  Graph::Forest forest{.outputs = sum.start.size()};
  for (std::int64_t number = 0; const auto& tree : sum.trees)
    add_tree(*tree, number++, sum, binning, forest);
  std::string y =
      graph.node("Add", {graph.node("Mul", {graph.trees(x, forest), graph.scalar(sum.scale)}),
                         graph.floats("start", sum.start)});
  if (sum.link != Activation::identity) {
    const auto above_zero = [&](const std::string& p) {
      return graph.node("Max", {p, graph.scalar(model::least_answer)});
    };
    const std::string rest = above_zero(graph.node("Sub", {graph.scalar(1), y}));
    y = above_zero(y);
    y = graph.node("Log", {sum.link == Activation::sigmoid ? graph.node("Div", {y, rest}) : y});
  }
  return forest.outputs == outputs ? y : graph.node("Mul", {y, graph.floats("second", {0, 1})});
}

}  // namespace rankstream::exporting
