#include "model/model_file.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/text.h"
#include "io/atomic_file.h"
#include "io/envelope.h"

namespace rankstream {
namespace model {
namespace {

std::string tensor_name(std::size_t layer, std::string_view part) {
  return fmt::format("layers.{}.{}", layer, part);
}

std::vector<Layer> take_layers(io::TensorFile& file, std::string_view source) {
  std::vector<Layer> layers;
  while (auto weight = file.tensors.extract(tensor_name(layers.size(), "weight"))) {
    auto bias = file.tensors.extract(tensor_name(layers.size(), "bias"));
    if (!bias || weight.mapped().shape.size() != 2 || bias.mapped().shape.size() != 1) {
      refuse("{}: {} must be a matrix, with a vector {} beside it. Save the tensors so.", source,
             weight.key(), tensor_name(layers.size(), "bias"));
    }
    layers.push_back({weight.mapped().shape[1], weight.mapped().shape[0],
                      weight.mapped().take<double>(), bias.mapped().take<double>()});
  }
  if (!file.tensors.empty()) {
    refuse(
        "{}: has a tensor {} that is no part of a network. Name them layers.0.weight, "
        "layers.0.bias, layers.1.weight and so on.",
        source, in_quotes(file.tensors.begin()->first));
  }
  check_layers(layers, source);
  return layers;
}

// PyTorch names a layer by its place in nn.Sequential, such as "net.2", or by an attribute such as
// "fc1". Only a number that alone tells the layers apart gives their order.
void number_layers(io::TensorFile& file, std::string_view source) {
  std::map<std::size_t, std::string> layers;
  std::string pattern;
  for (const auto& [name, tensor] : file.tensors) {
    std::string_view stem = name;
    if (!take_suffix(stem, "weight")) continue;
    if (tensor.shape.size() != 2) {
      refuse(
          "{}: its tensor {} is no matrix, so the model has more than linear layers and "
          "activations. Fold any normalisation into the linear layers.",
          source, in_quotes(name));
    }
    const std::size_t end = stem.find_last_of("0123456789") + 1;
    const std::size_t start = end == 0 ? 0 : stem.find_last_not_of("0123456789", end - 1) + 1;
    std::string_view digits = stem.substr(start, end - start);
    const std::string own = fmt::format("{}#{}", stem.substr(0, start), stem.substr(end));
    if (layers.empty()) pattern = own;
    if (own != pattern || !layers.emplace(take_count(digits).value_or(0), stem).second) {
      refuse(
          "{}: the names {} and {} do not say which layer comes first. Number the layers, as "
          "nn.Sequential does.",
          source, in_quotes(layers.begin()->second + "weight"), in_quotes(name));
    }
  }
  decltype(file.tensors) renamed;
  for (std::size_t i = 0; const auto& [number, stem] : layers) {
    const std::size_t outputs = file.tensors.at(stem + "weight").shape[0];
    renamed[tensor_name(i, "weight")] = std::move(file.tensors.extract(stem + "weight").mapped());
    auto bias = file.tensors.extract(stem + "bias");
    const bool sized = !renamed[tensor_name(i, "weight")].bytes().empty();
    renamed[tensor_name(i++, "bias")] =
        bias ? std::move(bias.mapped())
             : io::StoredTensor{{outputs}, std::vector<float>(sized ? outputs : 0)};
  }
  if (!file.tensors.empty()) {
    refuse(
        "{}: has a tensor {} that is no part of a network. Name them layers.0.weight, "
        "layers.0.bias and so on, or "
        "as nn.Sequential does.",
        source, in_quotes(file.tensors.begin()->first));
  }
  file.tensors = std::move(renamed);
}

}  // namespace

Network from_file(io::TensorFile file, const std::string& source) {
  Network::Contents contents{.source = source, .bare = file.metadata.empty() && !file.altered};
  for (const auto& entry : file.tensors) {
    if (entry.second.values.index() > 0) contents.precision = Precision::float64;
  }
  if (contents.bare) {
    number_layers(file, source);
    contents.layers = take_layers(file, source);
    contents.preprocessing = features::no_preprocessing(
        contents.layers[0].inputs, contents.layers.back().outputs, Task::regress);
  } else {
    io::reading_metadata(source, [&] {
      const io::Json metadata = io::open_envelope(file, "network", source);
      contents.layers = take_layers(file, source);
      apply_description(metadata, contents);
    });
  }
  return Network(std::make_shared<const Network::Contents>(std::move(contents)));
}

io::TensorFile to_file(const Network& network) {
  io::TensorFile file{.metadata = network.metadata()};
  const auto stored = [&](std::vector<std::size_t> shape,
                          const std::vector<double>& values) -> io::StoredTensor {
    if (network.precision() == Precision::float64) return {std::move(shape), values};
    return {std::move(shape), std::vector<float>(values.begin(), values.end())};
  };
  for (std::size_t i = 0; i < network.layers().size(); ++i) {
    const Layer& layer = network.layers()[i];
    file.tensors[tensor_name(i, "weight")] = stored({layer.outputs, layer.inputs}, layer.weight);
    file.tensors[tensor_name(i, "bias")] = stored({layer.outputs}, layer.bias);
  }
  return file;
}

}  // namespace model

Network Network::load(const std::filesystem::path& path) {
  return model::from_file(io::read_safetensors(path), io::source_name(path));
}

void Network::save(const std::filesystem::path& path) const {
  io::write_file(path, io::format_safetensors(model::to_file(*this)));
}

std::string Network::metadata() const {
  return contents_->bare ? "" : model::describe(*contents_).dump();
}

}  // namespace rankstream
