#include <algorithm>
#include <utility>

#include "numerics/approximate/logic.h"

namespace rankstream::approximation {
namespace {

// A weighted sum of the units of one layer. A gate's value is one that comes to -1 or 1.
struct Signal {
  std::size_t layer = 0;  // The inputs are layer 0.
  std::vector<std::pair<std::size_t, double>> terms = {};
  double constant = 0;

  void add(double weight, const Signal& other) {
    for (const auto& [unit, own] : other.terms) terms.emplace_back(unit, weight * own);
    constant += weight * other.constant;
  }
};

class Wiring {
 public:
  explicit Wiring(const Netlist& netlist)
      : netlist_(netlist),
        copies_(netlist.gates.size()),
        signs_(netlist.gates.size(), 1),
        roots_(netlist.gates.size()) {
    for (std::size_t i = 0; i < roots_.size(); ++i) {
      const LogicGate& gate = netlist.gates[i];
      roots_[i] = i;
      if (gate.kind == GateKind::input) {
        copies_[i] = {{0, {{i, 1}}}};
      } else if (gate.inputs.size() == 1) {  // It needs no unit, only a sign.
        roots_[i] = roots_[gate.inputs[0]];
        signs_[i] = signs_[gate.inputs[0]] * (gate.inverted ? -1 : 1);
      } else {
        copies_[i] = {wire(gate)};
      }
    }
  }

  std::vector<Layer> finish(std::size_t& pass_through) && {
    std::size_t depth = 0;
    for (const std::size_t output : netlist_.outputs) depth = std::max(depth, layer_of(output));
    std::vector<Signal> last(netlist_.outputs.size());
    std::ranges::transform(netlist_.outputs, last.begin(),
                           [&](std::size_t output) { return carried(output, depth); });
    units_.resize(depth);
    units_.push_back(std::move(last));
    pass_through = pass_through_;

    std::vector<Layer> layers;
    std::size_t weights = 0;
    for (const std::vector<Signal>& units : units_) {
      const std::size_t inputs = layers.empty() ? netlist_.inputs : layers.back().outputs;
      require_modest(weights += inputs * units.size());
      Layer layer{inputs,
                  units.size(),
                  std::vector<double>(inputs * units.size()),
                  {},
                  Activation::threshold};
      for (const Signal& sum : units) {
        for (const auto& [unit, weight] : sum.terms)
          layer.weight[layer.bias.size() * inputs + unit] += weight;
        layer.bias.push_back(sum.constant);
      }
      layers.push_back(std::move(layer));
    }
    return layers;
  }

 private:
  [[nodiscard]] std::size_t layer_of(std::size_t gate) const {
    return copies_[roots_[gate]].front().layer;
  }

  Signal unit(const Signal& sum) {
    require_modest(++made_ * 25);
    units_.resize(std::max(units_.size(), sum.layer + 1));
    units_[sum.layer].push_back(sum);
    return {sum.layer + 1, {{units_[sum.layer].size() - 1, 1}}};
  }

  Signal carried(std::size_t gate, std::size_t layer) {
    std::vector<Signal>& copies = copies_[roots_[gate]];
    for (; copies.back().layer < layer; ++pass_through_) copies.push_back(unit(copies.back()));
    Signal signal{layer};
    signal.add(signs_[gate], copies[layer - copies.front().layer]);
    return signal;
  }

  // Parity is the alternating sum of "at least 1", "at least 2" and so on.
  Signal wire(const LogicGate& gate) {
    Signal sum;
    for (const std::size_t input : gate.inputs) sum.layer = std::max(sum.layer, layer_of(input));
    for (const std::size_t input : gate.inputs) sum.add(1, carried(input, sum.layer));
    const std::size_t count = gate.inputs.size();
    const auto at_least = [&](std::size_t wanted) {
      require_modest(count * wanted);
      return unit(
          {sum.layer, sum.terms,
           sum.constant + static_cast<double>(count + 1) - 2 * static_cast<double>(wanted)});
    };
    const double sign = gate.inverted ? -1 : 1;
    Signal value{sum.layer + 1};
    if (gate.kind != GateKind::parity) {
      value.add(sign, at_least(gate.kind == GateKind::all ? count : 1));
      return value;
    }
    for (std::size_t wanted = 1; wanted <= count; ++wanted)
      value.add(wanted % 2 == 1 ? sign : -sign, at_least(wanted));
    if (count % 2 == 0) value.constant -= sign;
    return value;
  }

  const Netlist& netlist_;
  std::vector<std::vector<Signal>>
      copies_;  // Of each gate's value, in its layer and in later ones.
  std::vector<double> signs_;
  std::vector<std::size_t> roots_;
  std::vector<std::vector<Signal>> units_;  // By the layer that they read.
  std::size_t made_ = 0;
  std::size_t pass_through_ = 0;
};

}  // namespace

std::vector<Layer> netlist_layers(const Netlist& netlist, std::size_t& pass_through) {
  return Wiring(netlist).finish(pass_through);
}

}  // namespace rankstream::approximation
