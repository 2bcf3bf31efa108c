#include "model/bounds.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "model/exact.h"

namespace rankstream::model {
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
Spread propagate(const Model& network, const std::vector<Variable>& domain, Precision precision) {
  const Arithmetic& type = precision == Precision::float32 ? floats : doubles;
  const std::vector<encode::NumberCode>& inputs = network.encoder.numbers;
  std::vector<Spread> below(domain.size());
  for (std::size_t j = 0; j < domain.size(); ++j)
    below[j] = scaled_input(domain[j], inputs[j].center, inputs[j].factor, type);
  for (const Layer& layer : network.layers()) {
    const bool first = &layer == network.layers().data();
    std::vector<Spread> above(layer.outputs);
    for (std::size_t i = 0; i < layer.outputs; ++i)
      above[i] =
          activated(layer.activation, weighted_sum(layer, i, below, first, type), type.sloppiness);
    below = std::move(above);
  }
  Spread worst;
  const spec::Target& targets = network.spec.target;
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

}  // namespace

double rounding_bound(const Model& network, const std::vector<Variable>& domain,
                      Precision precision) {
  return propagate(network, domain, precision).error;
}

std::optional<double> lipschitz_bound(const Model& network, const std::vector<Variable>& domain) {
  const double slope = propagate(network, domain, Precision::float64).slope;
  return std::isfinite(slope) ? std::optional(slope) : std::nullopt;
}

}  // namespace rankstream::model
