#include "model/rescale.h"

namespace rankstream::model {

std::vector<Layer> absorb_scaling(const Model& network) {
  const encode::PlainLayout inputs(network.encoder);
  const spec::Target& targets = network.spec.target;
  std::vector<Layer> layers = network.layers();
  Layer& first = layers.front();
  for (std::size_t i = 0; i < first.outputs; ++i) {
    for (std::size_t j = 0; j < first.inputs; ++j) {
      double& weight = first.weight[i * first.inputs + j];
      weight *= inputs.factor[j];
      first.bias[i] -= weight * inputs.offset[j];
    }
  }
  Layer& last = layers.back();
  for (std::size_t i = 0; i < targets.factor.size(); ++i) {
    for (std::size_t j = 0; j < last.inputs; ++j)
      last.weight[i * last.inputs + j] /= targets.factor[i];
    last.bias[i] = last.bias[i] / targets.factor[i] + targets.offset[i];
  }
  return layers;
}

std::vector<Layer> extract_scaling(std::vector<Layer> raw, const Model& network) {
  const encode::PlainLayout inputs(network.encoder);
  const spec::Target& targets = network.spec.target;
  Layer& last = raw.back();
  for (std::size_t i = 0; i < targets.factor.size(); ++i) {
    for (std::size_t j = 0; j < last.inputs; ++j)
      last.weight[i * last.inputs + j] *= targets.factor[i];
    last.bias[i] = (last.bias[i] - targets.offset[i]) * targets.factor[i];
  }
  Layer& first = raw.front();
  for (std::size_t i = 0; i < first.outputs; ++i) {
    for (std::size_t j = 0; j < first.inputs; ++j) {
      double& weight = first.weight[i * first.inputs + j];
      first.bias[i] += weight * inputs.offset[j];
      weight /= inputs.factor[j];
    }
  }
  return raw;
}

}  // namespace rankstream::model
