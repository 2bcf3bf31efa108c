#include "model/net.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "encode/plain_source.h"
#include "kernels/cells.h"
#include "model/forward.h"

namespace rankstream::model {

Net::Net(const encode::Encoding& chosen, Parameters parameters, std::vector<Activation> activations,
         Activation link)
    : Predictor(chosen),
      activations_(std::move(activations)),
      link_(link),
      parameters_(std::move(parameters)) {}

Net::Net(std::vector<Layer> layers, Precision precision, Activation link)
    : Predictor({}),
      activations_(activations_of(layers)),
      link_(link),
      precision_(precision),
      from_layers_(true),
      layers_(std::move(layers)) {}

std::shared_ptr<const Net> Net::read(const io::Json& json, const std::string& prefix,
                                     const encode::Encoder& encoder, std::size_t outputs,
                                     const io::FileReader& file) {
  const encode::Encoding encoding{io::count_from(json.at("bins")), json.at("clipped"),
                                  io::count_from(json.at("rank")), json.at("whitening"),
                                  json.at("statistics"),           json.at("sparse"),
                                  json.value("alone", false)};
  file.require(encoding.rank <= encoder.variances.size(), "the ranks");
  std::size_t inputs = encode::Layout(encoder, encoding).features();
  Parameters parameters;
  std::vector<Activation> activations;
  for (const io::Json& name : json.at("activations")) {
    const std::vector<float> bias =
        file.take(prefix + tensor_name(activations.size(), "bias"), {absent});
    file.require(!bias.empty(), "the shapes");
    const FloatMatrix weights =
        file.take_matrix(prefix + tensor_name(activations.size(), "weight"), bias.size(), inputs);
    FloatMatrix& layer = parameters.layers.emplace_back(inputs + 1, bias.size());
    std::ranges::copy(bias, layer.view().data);
    kernels::transpose(weights, layer.view().row_range(1, inputs));
    activations.push_back(file.word<Activation>(name));
    inputs = bias.size();
  }
  file.require(!activations.empty() && inputs == outputs, "the members");
  return std::make_shared<const Net>(encoding, std::move(parameters), std::move(activations));
}

const Parameters& Net::parameters() const {
  if (from_layers_) std::call_once(converted_, [&] { parameters_ = from_layers(layers_); });
  return parameters_;
}

const std::vector<Layer>& Net::layers() const {
  if (!from_layers_)
    std::call_once(converted_, [&] { layers_ = to_layers(parameters_, activations_); });
  return layers_;
}

// The weights mean something under one layout alone, so it is the same for every supply.
std::unique_ptr<encode::RowSource> Net::open(const encode::RowSupply& supply) const {
  if (supply.coder->plain() != nullptr)
    return std::make_unique<encode::PlainSource>(*supply.coder, supply.rows);
  const encode::FixedLayer& fixed = first_layer_.get([&] {
    return encode::FixedLayer(supply.coder->encoder(), encoding, parameters().weights(0));
  });
  return std::make_unique<encode::EncodedSource>(supply, fixed);
}

void Net::add_scores(const encode::RowSupply& supply, Rows rows, double weight, View scores) const {
  std::vector<Activation> activations = activations_;
  if (activations.back() == link_) activations.back() = Activation::identity;
  const std::unique_ptr<encode::RowSource> source = open(supply);
  Forward pass(*source, parameters(), activations, {}, StepPrecision::float32,
               std::min(source->block_rows(), rows.count));
  in_blocks(rows, pass.block_rows(), [&](Rows block) {
    blend(1, scores.row_range(block.first - rows.first, block.count), static_cast<float>(weight),
          pass.outputs(parameters_, block));
  });
}

// It is the mean square that an input adds to the first layer.
void Net::add_influence(const encode::Encoder& encoder, std::span<const double> squares,
                        double weight, std::span<double> sums) const {
  const encode::Layout layout(encoder, encoding);
  const ConstView weights = parameters().weights(0);
  FloatMatrix numbers(weights.row_range(0, layout.numbers));
  if (layout.encoding.rank > 0) {
    for (std::size_t k = 0; k < layout.numbers; ++k)
      blend(layout.scales[k], numbers.view().row_range(k, 1), 0, numbers.view().row_range(k, 1));
    FloatMatrix expanded(encoder.numbers.size(), weights.columns);
    kernels::multiply(encoder.basis.view().column_range(0, layout.numbers), numbers, expanded);
    numbers = std::move(expanded);
  }
  const auto add = [&](std::size_t input, const float* row, double square) {
    sums[input] += weight * square * kernels::squared_length(row, weights.columns);
  };
  for (std::size_t j = 0; j < numbers.rows(); ++j)
    add(encoder.numbers[j].input, numbers.view().row(j), squares[j]);
  constexpr double usual_square = 0.1;  // Of a ramp or an indicator.
  for (std::size_t j = layout.numbers; j < layout.head(); ++j)
    add(layout.inputs[j], weights.row(j), usual_square);
  for (std::size_t k = 0; k < encoder.sparse.size(); ++k)
    add(encoder.sparse[k].input, weights.row(layout.head() + k), squares[numbers.rows() + k]);
}

io::Json Net::describe() const {
  io::Json json;
  for (const Activation activation : activations_)
    json["activations"].push_back(name_of(activation));
  return json;
}

void Net::add_tensors(const std::string& prefix, io::TensorFile& file) const {
  for (std::size_t i = 0; i < activations_.size(); ++i) {
    const std::string name = prefix + tensor_name(i, "weight");
    io::StoredTensor& bias = file.tensors[prefix + tensor_name(i, "bias")];
    if (precision_ == Precision::float64) {
      file.tensors[name] = {{layers_[i].outputs, layers_[i].inputs}, layers_[i].weight};
      bias = {{layers_[i].outputs}, layers_[i].bias};
      continue;
    }
    const ConstView weights = parameters().weights(i);
    FloatMatrix turned(weights.columns, weights.rows);
    kernels::transpose(weights, turned);
    // Other programs read a lone network's tensors as they are.
    if (prefix.empty()) {
      file.tensors[name] = io::stored(turned);
    } else {
      io::add_narrowly(name, turned, file);
    }
    bias =
        io::stored(std::vector<float>(parameters_.bias(i), parameters_.bias(i) + weights.columns));
  }
}

void Net::export_to(Exporter& exporter) const {
  exporter.add_layers(from_layers_ ? layers_ : to_layers(parameters_, activations_));
}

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

std::vector<Activation> activations_of(const std::vector<Layer>& layers) {
  std::vector<Activation> activations(layers.size());
  std::ranges::transform(layers, activations.begin(), &Layer::activation);
  return activations;
}

}  // namespace rankstream::model
