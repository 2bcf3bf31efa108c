#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "core/matrix.h"
#include "rankstream/network.h"

namespace rankstream::model {

/// A network's numbers as the kernels want them, or anything of that shape: a gradient, a moment.
struct Parameters {
  /// For each layer: the biases in row 0, then a row of weights for each input.
  std::vector<FloatMatrix> layers = {};

  [[nodiscard]] bool empty() const { return layers.empty(); }
  [[nodiscard]] View weights(std::size_t layer) {
    return layers[layer].view().row_range(1, layers[layer].rows() - 1);
  }
  [[nodiscard]] ConstView weights(std::size_t layer) const {
    return layers[layer].view().row_range(1, layers[layer].rows() - 1);
  }
  [[nodiscard]] float* bias(std::size_t layer) { return layers[layer].view().data; }
  [[nodiscard]] const float* bias(std::size_t layer) const { return layers[layer].view().data; }

  /// From the inputs to the outputs.
  [[nodiscard]] std::vector<std::size_t> widths() const;
  [[nodiscard]] Parameters zeros_like() const;
  /// A copy whose first layer has `weights`, of any number of inputs.
  [[nodiscard]] Parameters with_first(ConstView weights) const;
  [[nodiscard]] double squared_norm() const;
  [[nodiscard]] std::uint32_t checksum() const;
  /// Weights and biases, without padding.
  [[nodiscard]] std::size_t count() const;
};

/// Glorot's rule: uniform weights within sqrt(gain / (inputs + outputs)) of zero.
struct Initializer {
  std::function<float(std::size_t layer)> draw;  ///< Uniform on (-1, 1).
  float gain = 6;
  bool random_biases = false;  ///< They are drawn after their layer's weights, and else are zero.
};

/// `widths` runs from the inputs to the outputs.
[[nodiscard]] Parameters random_parameters(std::span<const std::size_t> widths,
                                           const Initializer& rule);
[[nodiscard]] Parameters random_parameters(std::span<const std::size_t> widths, std::uint64_t seed);

/// The same for sparse rows, in which only the first `random_inputs` are common. A random weight of
/// an input that is seldom seen would stay as noise, so those start at zero.
[[nodiscard]] Parameters sparse_parameters(std::vector<std::size_t> widths,
                                           std::size_t random_inputs, std::uint64_t seed);

[[nodiscard]] Parameters from_layers(const std::vector<Layer>& layers);
[[nodiscard]] std::vector<Layer> to_layers(const Parameters& parameters,
                                           std::span<const Activation> activations);

}  // namespace rankstream::model
