#include <numeric>

#include "export/onnx_columns.h"

namespace rankstream::exporting {

// Every row takes every step, with a mask that keeps the work to its own gaps.
std::string add_imputed(Graph& graph, const std::string& cells, std::size_t width,
                        const encode::Imputer& imputer, const std::vector<std::size_t>& positions) {
  using encode::Imputer;
  constexpr OnnxType type = OnnxType::float64;
  const std::size_t count = imputer.columns.size();
  const auto each = [&](double Imputer::Column::*field) {
    std::vector<double> values;
    values.reserve(count);
    for (const Imputer::Column& column : imputer.columns) values.push_back(column.*field);
    return graph.floats("imputer", values, type);
  };
  const auto node = [&](const char* operation, const std::string& a, const std::string& b) {
    return graph.node(operation, {a, b});
  };
  std::vector<double> taken;
  std::vector<double> order(width);
  std::iota(order.begin(), order.end(), 0);
  for (const Imputer::Column& column : imputer.columns) {
    if (column.filled) order[positions[column.input]] = static_cast<double>(width + taken.size());
    taken.push_back(static_cast<double>(positions[column.input]));
  }
  const std::string center = each(&Imputer::Column::center);
  const std::string factor = each(&Imputer::Column::factor);
  const std::string lowest = each(&Imputer::Column::lowest);
  const std::string highest = each(&Imputer::Column::highest);
  const auto clamp = [&](const std::string& x) {
    return node("Min", node("Max", x, lowest), highest);
  };
  const std::string x = graph.columns_of(cells, taken);
  const std::string gaps = graph.node("IsNaN", {x});
  const std::string mask = graph.cast(gaps, type);
  const std::string precision =
      graph.constant("precision", imputer.precision, {count, count}, type);
  const auto bend = [&](const std::string& v) {
    return node("Mul", node("MatMul", v, precision), mask);
  };
  const std::string axis = graph.integers({1});
  const auto inner = [&](const std::string& a, const std::string& b) {
    return node("ReduceSum", node("Mul", a, b), axis);
  };
  const std::string least = graph.scalar(Imputer::least_divisor, type);

  const std::string known = clamp(graph.node("Where", {gaps, center, x}));
  std::string rest = bend(node("Mul", node("Sub", center, known), factor));
  std::string way = rest;
  std::string found = graph.scalar(0, type);
  std::string before = inner(rest, rest);
  for (std::size_t step = 0; step < std::min(Imputer::steps, count); ++step) {
    if (step > 0) {
      const std::string now = inner(rest, rest);
      way = node("Add", rest, node("Mul", way, node("Div", now, node("Max", before, least))));
      before = now;
    }
    const std::string bent = bend(way);
    const std::string length = node("Div", before, node("Max", inner(way, bent), least));
    found = node("Add", found, node("Mul", way, length));
    rest = node("Sub", rest, node("Mul", bent, length));
  }
  const std::string filled = clamp(node("Add", center, node("Div", found, factor)));
  return graph.columns_of(graph.join({cells, graph.node("Where", {gaps, filled, x})}), order);
}

}  // namespace rankstream::exporting
