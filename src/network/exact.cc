#include "network/exact.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

#include "core/interrupt.h"
#include "linalg/dense.h"

namespace rankstream::network {
namespace {

// These bounds are themselves sums of doubles, of at most a million terms.
constexpr double safety = 1 + 1e-8;

// What is known of one unit over the whole domain.
struct Spread {
  double lower = 0;
  double upper = 0;
  double error = 0;  // Of its computed value.
  double slope = 0;

  [[nodiscard]] double size() const { return std::max(-lower, upper) + error; }
};

Spread activated(Activation activation, Spread sum, double sloppiness) {
  const Spread plain{activate(activation, sum.lower), activate(activation, sum.upper), sum.error,
                     sum.slope};
  if (activation == Activation::identity || activation == Activation::relu) return plain;
  if (activation == Activation::threshold || activation == Activation::softmax) {
    return {-1, 1, 2, std::numeric_limits<double>::infinity()};
  }
  double steepest = activation == Activation::sigmoid ? 0.25 : 1;
  if (activation == Activation::exp) steepest = std::exp(sum.upper + sum.error);
  Spread out{plain.lower, plain.upper, 0, 0};
  if (activation == Activation::gelu) {
    steepest = 1.13;
    out = {-0.17, std::max(sum.upper, 0.0)};
  }
  out.error = steepest * sum.error + sloppiness * std::max(1.0, out.size());
  out.slope = steepest * sum.slope;
  return out;
}

// The limits of a floating-point type.
struct Arithmetic {
  double unit;
  double tiny;  // Denormals may be flushed to zero.
  double huge;
  double sloppiness;  // Of a library's elementary functions.
  double casts;       // Roundings of an input on its way in.
};
constexpr Arithmetic floats{0x1p-24, 0x1p-126, 1e38, 1e-6, 1};
constexpr Arithmetic doubles{0x1p-53, 0x1p-1022, 1e308, 1e-15, 0};

Spread scaled_input(const Variable& variable, double offset, double factor,
                    const Arithmetic& type) {
  const auto [lower, upper] =
      std::minmax({(variable.lower - offset) * factor, (variable.upper - offset) * factor});
  const double raw = std::max(-variable.lower, variable.upper) + std::abs(offset);
  const double roundings = (offset != 0 || factor != 1 ? 5 : 0) + type.casts;
  return {lower, upper, roundings * (type.unit * raw * std::abs(factor) + type.tiny),
          std::abs(factor)};
}

// A sum of n products is off by at most n u / (1 - n u) of their sizes. Slopes along independent
// inputs add as a vector's length does.
Spread weighted_sum(const Layer& layer, std::size_t i, const std::vector<Spread>& below,
                    bool independent, const Arithmetic& type) {
  Spread sum{layer.bias[i], layer.bias[i]};
  double size = std::abs(layer.bias[i]);
  double terms = 0;
  for (std::size_t j = 0; j < layer.inputs; ++j) {
    const double weight = layer.weight[i * layer.inputs + j];
    if (weight == 0) continue;
    ++terms;
    sum.lower += weight * (weight > 0 ? below[j].lower : below[j].upper);
    sum.upper += weight * (weight > 0 ? below[j].upper : below[j].lower);
    sum.error +=
        std::abs(weight) * (below[j].error + type.tiny) + type.tiny * (1 + below[j].size());
    size += std::abs(weight) * below[j].size();
    const double slope = std::abs(weight) * below[j].slope;
    sum.slope = independent ? std::hypot(sum.slope, slope) : sum.slope + slope;
  }
  const double share = terms > 0 ? (terms + 1) * type.unit : 0;
  const double own = (terms + 1) * 0x1p-52 * size;
  return {sum.lower - own, sum.upper + own, sum.error + share / (1 - share) * size, sum.slope};
}

// The worst over the outputs.
Spread propagate(const Network::Contents& network, const std::vector<Variable>& domain,
                 Precision precision) {
  const Arithmetic& type = precision == Precision::float32 ? floats : doubles;
  const data::InputEncoding& inputs = network.preprocessing.inputs;
  std::vector<Spread> below(domain.size());
  for (std::size_t j = 0; j < domain.size(); ++j)
    below[j] = scaled_input(domain[j], inputs.offset[j], inputs.factor[j], type);
  for (const Layer& layer : network.layers) {
    const bool first = &layer == network.layers.data();
    std::vector<Spread> above(layer.outputs);
    for (std::size_t i = 0; i < layer.outputs; ++i)
      above[i] =
          activated(layer.activation, weighted_sum(layer, i, below, first, type), type.sloppiness);
    below = std::move(above);
  }
  Spread worst;
  const data::TargetEncoding& targets = network.preprocessing.targets;
  for (std::size_t k = 0; k < targets.factor.size(); ++k) {
    const double factor = std::abs(targets.factor[k]);
    const double roundings = targets.offset[k] != 0 || factor != 1 ? 4 : 0;
    const double error =
        below[k].error / factor +
        roundings * type.unit * (below[k].size() / factor + std::abs(targets.offset[k]));
    const bool fits = below[k].size() < type.huge;
    worst.error =
        fits ? std::max(worst.error, safety * error) : std::numeric_limits<double>::infinity();
    worst.slope = std::max(worst.slope, safety * below[k].slope / factor);
  }
  return worst;
}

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

Matrix evaluate_exactly(const Network::Contents& network, Matrix inputs) {
  const data::InputEncoding& encoding = network.preprocessing.inputs;
  const data::TargetEncoding& targets = network.preprocessing.targets;
  for (std::size_t k = 0; k < inputs.values.size(); ++k) {
    const std::size_t j = k % inputs.columns;
    inputs.values[k] = ((std::isnan(inputs.values[k]) ? encoding.fill[j] : inputs.values[k]) -
                        encoding.offset[j]) *
                       encoding.factor[j];
  }
  Matrix outputs{inputs.rows, network.layers.back().outputs};
  const std::size_t block =
      1 + 65536 / std::ranges::max_element(network.layers, {}, &Layer::outputs)->outputs;
  for (std::size_t first = 0; first < inputs.rows; first += block) {
    Interrupt::poll();
    Matrix values = linalg::copy_of(
        linalg::Block(inputs).row_range(first, std::min(block, inputs.rows - first)));
    for (const Layer& layer : network.layers) {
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
  for (std::size_t k = 0; k < outputs.values.size() && targets.task == Task::regress; ++k) {
    outputs.values[k] = outputs.values[k] / targets.factor[k % outputs.columns] +
                        targets.offset[k % outputs.columns];
  }
  return outputs;
}

double rounding_bound(const Network::Contents& network, const std::vector<Variable>& domain,
                      Precision precision) {
  return propagate(network, domain, precision).error;
}

std::optional<double> lipschitz_bound(const Network::Contents& network,
                                      const std::vector<Variable>& domain) {
  const double slope = propagate(network, domain, Precision::float64).slope;
  return std::isfinite(slope) ? std::optional(slope) : std::nullopt;
}

}  // namespace rankstream::network
