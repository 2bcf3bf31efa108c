#include "model/exact.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "linalg/dense.h"
#include "model/polyline.h"

namespace rankstream::model {
namespace {

void take_softmax(std::span<double> row) {
  const double peak = std::ranges::max(row);
  for (double& value : row) value = std::exp(value - peak);
  linalg::mix(1 / std::accumulate(row.begin(), row.end(), 0.0), row, 0, row);
}

}  // namespace

double activate(Activation activation, double x) {
  switch (activation) {
    case Activation::relu: return x < 0 ? 0 : x;
    case Activation::tanh: return std::tanh(x);
    case Activation::sigmoid: return 1 / (1 + std::exp(-x));
    case Activation::gelu: return x * std::erfc(-x / std::numbers::sqrt2) / 2;
    case Activation::exp: return std::exp(x);
    case Activation::threshold: return x > 0 ? 1 : -1;
    case Activation::identity:
    case Activation::softmax: break;
  }
  return x;
}

Matrix evaluate_exactly(const Model& network, Matrix inputs) {
  const encode::PlainLayout encoding(network.encoder);
  const spec::Target& targets = network.spec.target;
  for (std::size_t k = 0; k < inputs.values.size(); ++k) {
    const std::size_t j = k % inputs.columns;
    inputs.values[k] = ((std::isnan(inputs.values[k]) ? encoding.fill[j] : inputs.values[k]) -
                        encoding.offset[j]) *
                       encoding.factor[j];
  }
  Matrix outputs{inputs.rows, network.layers().back().outputs};
  const std::size_t block =
      1 + 65536 / std::ranges::max_element(network.layers(), {}, &Layer::outputs)->outputs;
  for (std::size_t first = 0; first < inputs.rows; first += block) {
    Interrupt::poll();
    Matrix values = linalg::copy_of(
        linalg::Block(inputs).row_range(first, std::min(block, inputs.rows - first)));
    for (const Layer& layer : network.layers()) {
      values = linalg::multiply(
          values, linalg::Block(layer.weight.data(), layer.outputs, layer.inputs).t());
      for (std::size_t i = 0; i < values.rows; ++i) {
        for (std::size_t j = 0; j < layer.outputs; ++j)
          values(i, j) = activate(layer.activation, values(i, j) + layer.bias[j]);
        if (layer.activation == Activation::softmax) take_softmax(linalg::row(values, i));
      }
    }
    std::ranges::copy(values.values, &outputs(first, 0));
  }
  for (std::size_t k = 0; k < outputs.values.size() && targets.classes.empty(); ++k) {
    outputs.values[k] = outputs.values[k] / targets.factor[k % outputs.columns] +
                        targets.offset[k % outputs.columns];
  }
  return outputs;
}

Matrix evaluate_closely(const Model& network, Matrix inputs) {
  const auto line =
      network.domain.size() == 1 ? to_polyline(network, network.domain[0]) : std::nullopt;
  if (!line) return evaluate_exactly(network, std::move(inputs));
  std::vector<std::size_t> places;
  Matrix others{0, 1};
  for (std::size_t i = 0; i < inputs.rows; ++i) {
    if (double& x = inputs.values[i]; x >= line->x.front() && x <= line->x.back()) {
      x = static_cast<double>(line->at(x));
    } else {
      places.push_back(i);
      others.values.push_back(x);
    }
  }
  others.rows = places.size();
  others = evaluate_exactly(network, std::move(others));
  for (std::size_t k = 0; k < places.size(); ++k) inputs.values[places[k]] = others.values[k];
  return inputs;
}

}  // namespace rankstream::model
