#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "features/preprocessing.h"
#include "rankstream/network.h"

namespace rankstream {

struct Network::Contents {
  std::vector<Layer> layers = {};
  features::Preprocessing preprocessing = {};
  std::string report = {};  ///< JSON; empty if there is none.
  std::string source = "the network";
  bool bare = false;  ///< Read from tensors alone, so its activations are not known.
  Precision precision = Precision::float32;
  std::vector<Variable> domain = {};
};

namespace model {

inline double stored_as(Precision precision, double value) {
  return precision == Precision::float32 ? static_cast<float>(value) : value;
}

/// Layers without preprocessing, rounded to `precision` and checked.
[[nodiscard]] Network::Contents plain_contents(std::vector<Layer> layers, Precision precision);

/// Refuses layers that do not fit together or whose numbers are not finite.
void check_layers(const std::vector<Layer>& layers, std::string_view source);

/// Refuses a bare network, which can only start a training run.
void require_described(const Network& network);

[[nodiscard]] std::vector<Activation> activations_of(const std::vector<Layer>& layers);

}  // namespace model
}  // namespace rankstream
