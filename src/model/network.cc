#include "model/network.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "features/read_dataset.h"

namespace rankstream {
namespace model {

void check_layers(const std::vector<Layer>& layers, std::string_view source) {
  if (layers.empty()) {
    refuse("{}: has no layers. A network needs layers.0.weight and layers.0.bias.", source);
  }
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const Layer& layer = layers[i];
    if (layer.inputs == 0 || layer.outputs == 0 || layer.bias.size() != layer.outputs ||
        layer.weight.size() % layer.outputs != 0 ||
        layer.weight.size() / layer.outputs != layer.inputs) {
      refuse(
          "{}: layer {} has {} weights and {} biases for {} inputs and {} outputs. Weights must "
          "be outputs x inputs, with a bias for each output.",
          source, i, layer.weight.size(), layer.bias.size(), layer.inputs, layer.outputs);
    }
    if (i > 0 && layer.inputs != layers[i - 1].outputs) {
      refuse(
          "{}: layer {} takes {} inputs, but layer {} gives {}. Weights must be outputs x inputs.",
          source, i, layer.inputs, i - 1, layers[i - 1].outputs);
    }
    const auto finite = [](double value) { return std::isfinite(value); };
    if (!std::ranges::all_of(layer.weight, finite) || !std::ranges::all_of(layer.bias, finite)) {
      refuse("{}: layer {} holds NaN or infinity. Train or save the network again.", source, i);
    }
  }
}

Network::Contents plain_contents(std::vector<Layer> layers, Precision precision) {
  Network::Contents contents{.layers = std::move(layers), .precision = precision};
  for (Layer& layer : contents.layers) {
    for (double& weight : layer.weight) weight = stored_as(precision, weight);
    for (double& bias : layer.bias) bias = stored_as(precision, bias);
  }
  check_layers(contents.layers, contents.source);
  const Layer& last = contents.layers.back();
  contents.preprocessing = features::no_preprocessing(
      contents.layers[0].inputs, last.outputs,
      last.activation == Activation::softmax ? Task::classify : Task::regress);
  return contents;
}

void require_described(const Network& network) {
  if (network.contents().bare) {
    refuse(
        "{}: has tensors but no rankstream metadata, so its activations are unknown. It can "
        "serve as `init` for training.",
        network.contents().source);
  }
}

std::vector<Activation> activations_of(const std::vector<Layer>& layers) {
  std::vector<Activation> activations(layers.size());
  std::ranges::transform(layers, activations.begin(), &Layer::activation);
  return activations;
}

}  // namespace model

Network::Network(std::shared_ptr<const Contents> contents) : contents_(std::move(contents)) {}

Network::Network(std::vector<Layer> layers, Precision precision)
    : contents_(
          std::make_shared<const Contents>(model::plain_contents(std::move(layers), precision))) {}

Precision Network::precision() const { return contents_->precision; }

const std::vector<Variable>& Network::domain() const { return contents_->domain; }

const std::vector<Layer>& Network::layers() const { return contents_->layers; }

Task Network::task() const { return contents_->preprocessing.targets.task; }

std::vector<std::string> Network::classes() const {
  const std::vector<features::Label>& classes = contents_->preprocessing.targets.classes;
  std::vector<std::string> labels(classes.size());
  std::ranges::transform(classes, labels.begin(), &features::Label::text);
  return labels;
}

const std::vector<std::string>& Network::target_names() const {
  return contents_->preprocessing.schema.target_names;
}

Dataset read_dataset(const std::filesystem::path& path, const Network& network,
                     const ReadOptions& options) {
  model::require_described(network);
  Communicator alone;
  return features::read_like(path, features::schema_with_sizes(network.contents().preprocessing),
                             options, true, alone);
}

}  // namespace rankstream
