#include "model/polyline.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace rankstream::model {

namespace {

using Wide = long double;

struct Kink {
  double place = 0;
  Wide change = 0;        // Of the slope.
  Wide misplacement = 0;  // What rounding the place may do to the values.
};

}  // namespace

std::size_t Polyline::piece_at(double point) const {
  return static_cast<std::size_t>(std::upper_bound(x.begin() + 1, x.end() - 1, point) - x.begin()) -
         1;
}

Wide Polyline::slope(std::size_t piece) const {
  return (Wide{y[piece + 1]} - y[piece]) / (Wide{x[piece + 1]} - x[piece]);
}

Wide Polyline::at(double point) const {
  const std::size_t piece = piece_at(point);
  return y[piece] + slope(piece) * (Wide{point} - x[piece]);
}

double Polyline::steepest() const {
  Wide most = 0;
  for (std::size_t piece = 0; piece < pieces(); ++piece)
    most = std::max(most, std::abs(slope(piece)));
  return static_cast<double>(most);
}

Polyline Polyline::mirrored() const {
  Polyline other{
      {x.rbegin(), x.rend()}, {y.rbegin(), y.rend()}, slop, {slops.rbegin(), slops.rend()}};
  for (double& place : other.x) place = -place;
  return other;
}

namespace {

// The network as a function of `direction` times its input, summed from the variable's lower end.
Polyline swept(const Model& network, const Variable& variable, double direction) {
  const std::vector<Layer>& layers = network.layers();
  const Layer& last = layers.back();
  const bool hidden = layers.size() == 2;
  const encode::NumberCode& input = network.encoder.numbers[0];
  const double offset = direction * input.center;
  const Wide out = 1 / Wide{network.spec.target.factor[0]};
  // Each step adds what its own rounding may lose to a running bound.
  constexpr Wide unit = 4 * std::numeric_limits<Wide>::epsilon();
  Wide value = last.bias[0] * out + network.spec.target.offset[0];
  Wide value_error = unit * (std::abs(last.bias[0] * out) + std::abs(value));
  Wide slope = 0;
  Wide slope_error = 0;
  std::vector<Kink> kinks;
  for (std::size_t j = 0; j < last.inputs; ++j) {
    const Wide weight = (hidden ? layers[0].weight[j] : 1) * Wide{direction * input.factor};
    const Wide bias = hidden ? layers[0].bias[j] : 0;
    const Wide gain = last.weight[j] * out;
    const auto sum_at = [&](double x) { return weight * (Wide{x} - offset) + bias; };
    const auto doubt_at = [&](double x) {
      return unit * (std::abs(sum_at(x) - bias) + std::abs(bias));
    };
    const bool starts_open = !hidden || sum_at(variable.lower) > 0;
    if (starts_open) {
      value += gain * sum_at(variable.lower);
      slope += gain * weight;
      value_error += 2 * std::abs(gain) * doubt_at(variable.lower) + unit * std::abs(value);
      slope_error += unit * (std::abs(gain * weight) + std::abs(slope));
    }
    for (const double end :
         {variable.lower, variable.upper}) {  // The unit may be open there or not.
      if (std::abs(sum_at(end)) < doubt_at(end)) value_error += 2 * std::abs(gain) * doubt_at(end);
    }
    if (!hidden || starts_open == (sum_at(variable.upper) > 0)) continue;
    const Wide place = offset - bias / weight;
    const double near = std::clamp(static_cast<double>(place), variable.lower, variable.upper);
    kinks.push_back(
        {near, gain * std::abs(weight),
         std::abs(gain * weight) *
             (std::abs(place - near) + unit * (std::abs(place) + std::abs(bias / weight)))});
  }
  std::ranges::sort(kinks, {}, [](const Kink& kink) { return std::pair(kink.place, kink.change); });
  kinks.push_back({variable.upper});

  Polyline line{{variable.lower}, {static_cast<double>(value)}};
  Wide rounded = std::abs(value - line.y[0]);
  const auto bound = [&] { return static_cast<double>((value_error + rounded) * (1 + 1e-9L)); };
  for (const auto& [place, change, misplacement] : kinks) {
    value_error += misplacement;
    if (place > line.x.back() && (change != 0 || place == variable.upper)) {
      const Wide width = Wide{place} - line.x.back();
      value += slope * width;
      value_error += slope_error * width + unit * (std::abs(slope * width) + std::abs(value));
      line.x.push_back(place);
      line.y.push_back(static_cast<double>(value));
      rounded = std::max(rounded, std::abs(value - line.y.back()));
      line.slops.push_back(bound());
      rounded = std::abs(value - line.y.back());
    } else if (!line.slops.empty()) {
      line.slops.back() += static_cast<double>(2 * misplacement);
    }
    slope += change;
    slope_error += unit * (std::abs(change) + std::abs(slope));
  }
  line.slop = std::ranges::max(line.slops);
  return line;
}

}  // namespace

std::optional<Polyline> to_polyline(const Model& network, const Variable& variable) {
  const std::vector<Layer>& layers = network.layers();
  const Layer& last = layers.back();
  const bool hidden = layers.size() == 2 && layers[0].activation == Activation::relu;
  if (layers[0].inputs != 1 || last.outputs != 1 || last.activation != Activation::identity ||
      (layers.size() > 1 && !hidden)) {
    return std::nullopt;
  }
  // The sum loses least if it starts where all units are closed.
  const double factor = network.encoder.numbers[0].factor;
  if (!hidden || std::ranges::any_of(layers[0].weight, [&](double w) { return w * factor >= 0; }))
    return swept(network, variable, 1);
  return swept(network, {variable.name, -variable.upper, -variable.lower}, -1).mirrored();
}

}  // namespace rankstream::model
