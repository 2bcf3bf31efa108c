#include "numerics/approximate/enclosed_network.h"

#include <utility>

#include "model/polyline.h"
#include "numerics/approximate/series.h"

namespace rankstream::approximation {
namespace {

// One piece at a time, so that thousands of units cost no more than one.
class EnclosedPolyline final : public Enclosed {
 public:
  explicit EnclosedPolyline(model::Polyline line) : line_(std::move(line)) {}

  [[nodiscard]] Jet enclose(const Cell& cell, std::size_t /*order*/) const override {
    const std::size_t i = line_.piece_at(cell.sides[0].lo);
    if (cell.sides[0].hi > line_.x[i + 1]) return Jet::rough(everything);
    const Interval slope =
        (Interval(line_.y[i + 1]) - line_.y[i]) / (Interval(line_.x[i + 1]) - line_.x[i]);
    return {line_.y[i] + slope * (cell.sides[0] - line_.x[i]) +
                Interval(-line_.slops[i], line_.slops[i]),
            {slope}};
  }

  [[nodiscard]] std::vector<Cell> cells(const Cell& /*whole*/) const override {
    std::vector<Cell> pieces(line_.pieces());
    for (std::size_t i = 0; i < pieces.size(); ++i)
      pieces[i].sides[0] = {line_.x[i], line_.x[i + 1]};
    return pieces;
  }

 private:
  model::Polyline line_;
};

Series activated(Activation activation, const Series& x) {
  const Series one(x.size, 1);
  static const Interval root_half = power(0.5, 0.5);
  switch (activation) {
    case Activation::relu: return larger(x, Series(x.size));
    case Activation::tanh: return apply(Elementary::tanh, x);
    case Activation::sigmoid:
      return Interval(0.5) * (one + apply(Elementary::tanh, Interval(0.5) * x));
    case Activation::gelu:
      return Interval(0.5) * (x * (one + apply(Elementary::erf, root_half * x)));
    case Activation::exp: return apply(Elementary::exp, x);
    case Activation::threshold:
      return stepwise(x.size, {x[0].lo > 0 ? 1.0 : -1.0, x[0].hi > 0 ? 1.0 : -1.0});
    default: return x;
  }
}

class EnclosedLayers final : public Enclosed {
 public:
  explicit EnclosedLayers(const model::Model& network) : network_(network) {}

  [[nodiscard]] Jet enclose(const Cell& cell, std::size_t order) const override {
    const std::vector<encode::NumberCode>& inputs = network_.encoder.numbers;
    const std::size_t pairs = order < 2 ? 0 : Jet::pair(cell.size, 0);
    std::vector<Jet> below(cell.size);
    for (std::size_t i = 0; i < cell.size; ++i) {
      below[i].value = (cell.sides[i] - inputs[i].center) * inputs[i].factor;
      below[i].slope[i] = inputs[i].factor;
    }
    for (const Layer& layer : network_.layers()) {
      std::vector<Jet> above(layer.outputs);
      for (std::size_t unit = 0; unit < layer.outputs; ++unit) {
        above[unit].value = layer.bias[unit];
        for (std::size_t j = 0; j < layer.inputs; ++j)
          add(above[unit], layer.weight[unit * layer.inputs + j], below[j], cell.size, pairs);
        if (layer.activation != Activation::identity)
          chain(activated(layer.activation, {order + 1, above[unit].value, 1}), above[unit],
                cell.size);
      }
      below = std::move(above);
    }
    Jet out{network_.spec.target.offset[0]};
    add(out, 1 / Interval(network_.spec.target.factor[0]), below[0], cell.size, pairs);
    return out;
  }

 private:
  static void add(Jet& sum, Interval weight, const Jet& term, std::size_t variables,
                  std::size_t pairs) {
    if (weight.is(0)) return;
    sum.value = sum.value + weight * term.value;
    for (std::size_t i = 0; i < variables; ++i)
      sum.slope[i] = sum.slope[i] + weight * term.slope[i];
    for (std::size_t k = 0; k < pairs; ++k) sum.bend[k] = sum.bend[k] + weight * term.bend[k];
  }

  static void chain(const Series& outer, Jet& jet, std::size_t variables) {
    for (std::size_t i = 0; i < variables && outer.size > 2; ++i) {
      for (std::size_t j = 0; j <= i; ++j) {
        Interval& bend = jet.bend[Jet::pair(i, j)];
        const Interval slopes = i == j ? square(jet.slope[i]) : jet.slope[i] * jet.slope[j];
        bend = outer[1] * bend + 2 * outer[2] * slopes;
      }
    }
    for (std::size_t i = 0; i < variables; ++i) jet.slope[i] = outer[1] * jet.slope[i];
    jet.value = outer[0];
  }

  const model::Model& network_;
};

}  // namespace

std::unique_ptr<Enclosed> enclosed_network(const model::Model& network,
                                           const std::vector<Variable>& domain) {
  if (auto line = model::to_polyline(network, domain[0]))
    return std::make_unique<EnclosedPolyline>(std::move(*line));
  return std::make_unique<EnclosedLayers>(network);
}

}  // namespace rankstream::approximation
