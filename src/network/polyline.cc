#include "network/polyline.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace rankstream::network {

using Wide = long double;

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

std::optional<Polyline> to_polyline(const Network::Contents& network, const Variable& variable) {
  const std::vector<Layer>& layers = network.layers;
  const Layer& last = layers.back();
  const bool hidden = layers.size() == 2 && layers[0].activation == Activation::relu;
  if (layers[0].inputs != 1 || last.outputs != 1 || last.activation != Activation::identity ||
      (layers.size() > 1 && !hidden)) {
    return std::nullopt;
  }
  const data::Preprocessing& plan = network.preprocessing;
  const Wide out = 1 / Wide{plan.targets.factor[0]};
  const Wide reach = std::max(std::abs(variable.lower), std::abs(variable.upper)) +
                     std::abs(plan.inputs.offset[0]);
  Wide value = last.bias[0] * out + plan.targets.offset[0];
  Wide slope = 0;
  Wide sizes = std::abs(last.bias[0] * out) + std::abs(plan.targets.offset[0]);
  Wide slop = 0;
  std::vector<std::pair<double, Wide>> kinks;  // Each with its change of slope.
  for (std::size_t j = 0; j < last.inputs; ++j) {
    const Wide weight = (hidden ? layers[0].weight[j] : 1) * Wide{plan.inputs.factor[0]};
    const Wide bias = hidden ? layers[0].bias[j] : 0;
    const Wide gain = last.weight[j] * out;
    const auto sum_at = [&](double x) { return weight * (Wide{x} - plan.inputs.offset[0]) + bias; };
    sizes += std::abs(gain) * (2 * std::abs(weight) * reach + std::abs(bias));
    const bool starts_open = !hidden || sum_at(variable.lower) > 0;
    if (starts_open) {
      value += gain * sum_at(variable.lower);
      slope += gain * weight;
    }
    if (!hidden || starts_open == (sum_at(variable.upper) > 0)) continue;
    const Wide place = plan.inputs.offset[0] - bias / weight;
    kinks.emplace_back(std::clamp(static_cast<double>(place), variable.lower, variable.upper),
                       gain * std::abs(weight));
    slop += 2 * std::abs(gain * weight * (place - kinks.back().first));
  }
  std::ranges::sort(kinks);
  kinks.emplace_back(variable.upper, 0);

  Polyline line{{variable.lower}, {static_cast<double>(value)}};
  Wide rounded = std::abs(value - line.y[0]);
  for (const auto& [place, change] : kinks) {
    if (place > line.x.back() && (change != 0 || place == variable.upper)) {
      value += slope * (Wide{place} - line.x.back());
      line.x.push_back(place);
      line.y.push_back(static_cast<double>(value));
      rounded = std::max(rounded, std::abs(value - line.y.back()));
    }
    slope += change;
  }
  slop += rounded +
          static_cast<Wide>(2 * last.inputs + 8) * std::numeric_limits<Wide>::epsilon() * sizes;
  line.slop = static_cast<double>(slop * (1 + 1e-9L));
  return line;
}

// Each weight aims at the next vertex from where the rounded ones before it really lead.
std::vector<Layer> to_layers(const Polyline& line, Precision precision) {
  const auto rounded = [&](Wide value) { return stored_as(precision, static_cast<double>(value)); };
  if (line.pieces() == 1) {
    const double slope = rounded(line.slope(0));
    return {{1, 1, {slope}, {rounded(line.y[0] - Wide{slope} * line.x[0])}}};
  }
  std::vector<double> places;
  for (const double x : line.x) {
    double place = rounded(x);
    if (places.empty() && place > x)
      place = std::nextafter(static_cast<float>(place), -std::numeric_limits<float>::infinity());
    if (places.empty() || place > places.back()) places.push_back(place);
  }
  if (places.size() == 1) places.push_back(line.x.back());
  const std::size_t units = places.size() - 1;
  Layer hinges{1, units, std::vector<double>(units, 1), {}, Activation::relu};
  Layer sum{units, 1, {}, {rounded(line.at(places[0]))}};
  Wide value = sum.bias[0];
  Wide slope = 0;
  for (std::size_t i = 0; i < units; ++i) {
    const Wide width = Wide{places[i + 1]} - places[i];
    hinges.bias.push_back(-places[i]);
    sum.weight.push_back(rounded((line.at(places[i + 1]) - value) / width - slope));
    slope += sum.weight.back();
    value += slope * width;
  }
  return {hinges, sum};
}

}  // namespace rankstream::network
