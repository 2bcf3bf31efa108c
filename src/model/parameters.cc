#include "model/parameters.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/crc.h"
#include "core/pages.h"
#include "core/random.h"
#include "kernels/product.h"

namespace rankstream::model {

std::vector<std::size_t> Parameters::widths() const {
  std::vector<std::size_t> all{weights(0).rows};
  for (const FloatMatrix& layer : layers) all.push_back(layer.columns());
  return all;
}

Parameters Parameters::zeros_like() const {
  Parameters zeros;
  for (const FloatMatrix& layer : layers) zeros.layers.emplace_back(layer.rows(), layer.columns());
  return zeros;
}

Parameters Parameters::with_first(ConstView weights) const {
  Parameters changed;
  changed.layers.emplace_back(weights.rows + 1, weights.columns);
  changed.layers.insert(changed.layers.end(), layers.begin() + 1, layers.end());
  std::copy_n(bias(0), weights.columns, changed.bias(0));
  copy(weights, changed.weights(0));
  return changed;
}

std::uint32_t Parameters::checksum() const {
  Crc crc;
  for (const FloatMatrix& layer : layers) crc.add_matrix(layer);
  return crc.value();
}

double Parameters::squared_norm() const {
  double sum = 0;
  for (const FloatMatrix& layer : layers) sum += dot(layer, layer);
  return sum;
}

std::size_t Parameters::count() const {
  std::size_t sum = 0;
  for (const FloatMatrix& layer : layers) sum += layer.rows() * layer.columns();
  return sum;
}

Parameters random_parameters(std::span<const std::size_t> widths, const Initializer& rule) {
  Parameters parameters;
  for (std::size_t layer = 0; layer + 1 < widths.size(); ++layer) {
    FloatMatrix& numbers = parameters.layers.emplace_back(widths[layer] + 1, widths[layer + 1]);
    const float bound =
        std::sqrt(rule.gain / static_cast<float>(widths[layer] + widths[layer + 1]));
    for (std::size_t i = 1; i < numbers.rows() + (rule.random_biases ? 1 : 0); ++i)
      std::generate_n(numbers.view().row(i % numbers.rows()), numbers.columns(),
                      [&] { return bound * rule.draw(layer); });
  }
  return parameters;
}

Parameters random_parameters(std::span<const std::size_t> widths, std::uint64_t seed) {
  std::vector<Random> streams;
  streams.reserve(widths.size());
  for (std::size_t layer = 0; layer < widths.size(); ++layer)
    streams.emplace_back(seed, Stream::weights, layer);
  return random_parameters(widths, {[&](std::size_t layer) { return streams[layer].symmetric(); }});
}

// Small biases let the units' gradients through, and the next layer tells the units apart.
Parameters sparse_parameters(std::vector<std::size_t> widths, std::size_t random_inputs,
                             std::uint64_t seed) {
  FloatMatrix first(std::exchange(widths[0], random_inputs) + 1, widths[1]);
  Parameters start = random_parameters(widths, seed);
  copy(start.layers[0], first);
  start.layers[0] = std::move(first);
  if (widths.size() > 2) std::fill_n(start.bias(0), widths[1], 0.01F);
  return start;
}

// Both go a few inputs at a time, so that a large layer is neither copied twice nor read across.
constexpr std::size_t inputs_at_once = 128;

Parameters from_layers(const std::vector<Layer>& layers) {
  Parameters parameters;
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const Layer& layer = layers[i];
    parameters.layers.emplace_back(layer.inputs + 1, layer.outputs);
    std::ranges::copy(layer.bias, parameters.bias(i));
    FloatMatrix turned(layer.outputs, std::min(inputs_at_once, layer.inputs));
    for (std::size_t first = 0; first < layer.inputs; first += inputs_at_once) {
      const std::size_t count = std::min(inputs_at_once, layer.inputs - first);
      for (std::size_t j = 0; j < layer.outputs; ++j)
        std::copy_n(&layer.weight[j * layer.inputs + first], count, turned.view().row(j));
      kernels::transpose(turned.view().column_range(0, count),
                         parameters.weights(i).row_range(first, count));
    }
  }
  return parameters;
}

std::vector<Layer> to_layers(const Parameters& parameters,
                             std::span<const Activation> activations) {
  std::vector<Layer> layers;
  for (std::size_t i = 0; i < activations.size(); ++i) {
    const ConstView weights = parameters.weights(i);
    Layer layer{weights.rows,
                weights.columns,
                huge_vector(weights.rows * weights.columns),
                {parameters.bias(i), parameters.bias(i) + weights.columns},
                activations[i]};
    FloatMatrix turned(layer.outputs, std::min(inputs_at_once, layer.inputs));
    for (std::size_t first = 0; first < layer.inputs; first += inputs_at_once) {
      const std::size_t count = std::min(inputs_at_once, layer.inputs - first);
      kernels::transpose(weights.row_range(first, count), turned.view().column_range(0, count));
      for (std::size_t j = 0; j < layer.outputs; ++j)
        std::copy_n(turned.view().row(j), count, &layer.weight[j * layer.inputs + first]);
    }
    layers.push_back(std::move(layer));
  }
  return layers;
}

}  // namespace rankstream::model
