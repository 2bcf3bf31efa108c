#include <algorithm>
#include <cstdint>
#include <numbers>
#include <protozero/pbf_writer.hpp>
#include <span>

#include "export/export.h"
#include "io/json.h"

namespace rankstream::exporting {
namespace {

using protozero::pbf_writer;

// Opset 13 is the first whose Softmax acts on the last axis alone, and every runtime has it.
constexpr std::int64_t opset = 13;
constexpr std::int64_t ir_version = 7;

// The field numbers of onnx.proto, by message.
namespace field {
namespace model {
constexpr int ir_version = 1, producer_name = 2, producer_version = 3, doc_string = 6, graph = 7,
              opset_import = 8, metadata_props = 14;
}
namespace graph {
constexpr int node = 1, name = 2, initializer = 5, input = 11, output = 12;
}
namespace node {
constexpr int input = 1, output = 2, op_type = 4, attribute = 5;
}
namespace attribute {
constexpr int name = 1, integer = 3, type = 20;
}
namespace tensor {
constexpr int dims = 1, data_type = 2, name = 8, raw_data = 9;
}
constexpr int value_name = 1, value_type = 2, tensor_type = 1, element_type = 1, shape = 2,
              dimension = 1, dimension_value = 1, dimension_name = 2, opset_version = 2,
              entry_key = 1, entry_value = 2;
}  // namespace field

constexpr std::int32_t float_type = 1;
constexpr std::int32_t double_type = 11;
constexpr std::int32_t integer_attribute = 2;

class Graph {
 public:
  explicit Graph(Precision precision)
      : type_(precision == Precision::float32 ? float_type : double_type) {
    writer_.add_string(field::graph::name, "rankstream");
  }

  std::string constant(const std::string& name, const std::vector<double>& values,
                       const std::vector<std::size_t>& shape) {
    pbf_writer tensor(writer_, field::graph::initializer);
    for (const std::size_t length : shape) tensor.add_uint64(field::tensor::dims, length);
    tensor.add_int32(field::tensor::data_type, type_);
    tensor.add_string(field::tensor::name, name);
    const std::vector<float> narrow(values.begin(), values.end());
    const auto bytes =
        type_ == float_type ? std::as_bytes(std::span(narrow)) : std::as_bytes(std::span(values));
    tensor.add_bytes(field::tensor::raw_data, reinterpret_cast<const char*>(bytes.data()),
                     bytes.size());
    return name;
  }

  std::string floats(const std::string& name, const std::vector<double>& values) {
    return constant(name, values, {values.size()});
  }

  std::string scalar(double value) { return constant(fresh_name("constant"), {value}, {}); }

  // Returns the name of the node's output.
  std::string node(const std::string& type, const std::vector<std::string>& inputs,
                   const std::string& flag = "", std::string output = "") {
    if (output.empty()) output = fresh_name(type);
    pbf_writer node(writer_, field::graph::node);
    for (const std::string& input : inputs) node.add_string(field::node::input, input);
    node.add_string(field::node::output, output);
    node.add_string(field::node::op_type, type);
    if (!flag.empty()) {
      pbf_writer attribute(node, field::node::attribute);
      attribute.add_string(field::attribute::name, flag);
      attribute.add_int64(field::attribute::integer, 1);
      attribute.add_int32(field::attribute::type, integer_attribute);
    }
    return output;
  }

  // Declares an input or output of any number of rows.
  std::string port(int role, const std::string& name, std::size_t columns) {
    pbf_writer value(writer_, role);
    value.add_string(field::value_name, name);
    pbf_writer type(value, field::value_type);
    pbf_writer tensor(type, field::tensor_type);
    tensor.add_int32(field::element_type, type_);
    pbf_writer shape(tensor, field::shape);
    pbf_writer(shape, field::dimension).add_string(field::dimension_name, "rows");
    pbf_writer(shape, field::dimension).add_uint64(field::dimension_value, columns);
    return name;
  }

  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  std::string fresh_name(const std::string& stem) { return fmt::format("{}_{}", stem, ++names_); }

  std::int32_t type_;
  std::string bytes_;
  pbf_writer writer_{bytes_};
  int names_ = 0;
};

std::string add_preprocessing(Graph& graph, const Network::Contents& network, std::string x) {
  const features::InputEncoding& encoding = network.preprocessing.inputs;
  const std::string gaps = graph.node("IsNaN", {x});
  x = graph.node("Where", {gaps, graph.floats("fill", encoding.fill), x});
  if (encoding.scale == Scale::none) return x;
  x = graph.node("Sub", {x, graph.floats("offset", encoding.offset)});
  // An offset that a float cannot hold is taken off in two parts, which loses nothing.
  std::vector<double> rest = encoding.offset;
  for (double& value : rest) value -= model::stored_as(network.precision, value);
  if (std::ranges::any_of(rest, [](double value) { return value != 0; })) {
    x = graph.node("Sub", {x, graph.floats("offset_rest", rest)});
  }
  return graph.node("Mul", {x, graph.floats("factor", encoding.factor)});
}

std::string add_activation(Graph& graph, Activation activation, const std::string& x) {
  switch (activation) {
    case Activation::identity: return x;
    case Activation::relu: return graph.node("Relu", {x});
    case Activation::tanh: return graph.node("Tanh", {x});
    case Activation::sigmoid: return graph.node("Sigmoid", {x});
    case Activation::softmax: return graph.node("Softmax", {x});
    case Activation::exp: return graph.node("Exp", {x});
    case Activation::threshold:
      return graph.node("Where", {graph.node("Greater", {x, graph.scalar(0)}), graph.scalar(1),
                                  graph.scalar(-1)});
    case Activation::gelu: break;
  }
  const std::string erf =
      graph.node("Erf", {graph.node("Div", {x, graph.scalar(std::numbers::sqrt2)})});
  const std::string twice = graph.node("Mul", {x, graph.node("Add", {erf, graph.scalar(1)})});
  return graph.node("Mul", {twice, graph.scalar(0.5F)});
}

void add_property(pbf_writer& model, const std::string& key,
                  const std::vector<std::string>& names) {
  pbf_writer entry(model, field::model::metadata_props);
  entry.add_string(field::entry_key, key);
  entry.add_string(field::entry_value, io::Json(names).dump());
}

}  // namespace

std::string to_onnx(const Network::Contents& network, const std::string& statement) {
  const features::Preprocessing& preprocessing = network.preprocessing;
  const features::TargetEncoding& targets = preprocessing.targets;
  // onnxruntime has no Erf for doubles. No approximation uses it, so no bound is lost.
  const bool has_erf = std::ranges::count(network.layers, Activation::gelu, &Layer::activation) > 0;
  Graph graph(has_erf ? Precision::float32 : network.precision);
  std::string x = graph.port(field::graph::input, "input", preprocessing.features());
  x = add_preprocessing(graph, network, x);
  for (std::size_t i = 0; i < network.layers.size(); ++i) {
    const Layer& layer = network.layers[i];
    const std::string weight = graph.constant(fmt::format("layers.{}.weight", i), layer.weight,
                                              {layer.outputs, layer.inputs});
    const std::string bias =
        graph.constant(fmt::format("layers.{}.bias", i), layer.bias, {layer.outputs});
    x = add_activation(graph, layer.activation, graph.node("Gemm", {x, weight, bias}, "transB"));
  }
  if (targets.task == Task::regress) {
    x = graph.node("Div", {x, graph.floats("target_factor", targets.factor)});
    x = graph.node("Add", {x, graph.floats("target_offset", targets.offset)});
  }
  const std::string output = targets.task == Task::classify ? "probabilities" : "prediction";
  graph.port(field::graph::output, graph.node("Identity", {x}, "", output), targets.outputs());

  std::string bytes;
  pbf_writer model(bytes);
  model.add_int64(field::model::ir_version, ir_version);
  model.add_string(field::model::producer_name, "rankstream");
  model.add_string(field::model::producer_version, RANKSTREAM_VERSION);
  if (!statement.empty()) model.add_string(field::model::doc_string, statement);
  model.add_message(field::model::graph, graph.bytes());
  pbf_writer(model, field::model::opset_import).add_int64(field::opset_version, opset);
  add_property(model, "inputs", features::feature_names(preprocessing));
  add_property(model, "outputs", features::output_names(preprocessing));
  return bytes;
}

}  // namespace rankstream::exporting
