#include "export/onnx_graph.h"

#include <protozero/pbf_writer.hpp>

#include <numbers>
#include <utility>

#include "model/exact.h"

namespace rankstream::exporting {
namespace {

using protozero::pbf_writer;

// Opset 13 is the first whose Softmax acts on the last axis alone, and every runtime has it.
constexpr std::int64_t opset = 13;
constexpr std::int64_t ml_opset = 2;
constexpr const char* ml_domain = "ai.onnx.ml";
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
constexpr int input = 1, output = 2, name = 3, op_type = 4, attribute = 5, domain = 7;
}
namespace attribute {
constexpr int name = 1, real = 2, integer = 3, string = 4, floats = 7, integers = 8, strings = 9,
              type = 20;
}
namespace tensor {
constexpr int dims = 1, data_type = 2, string_data = 6, name = 8, raw_data = 9;
}
constexpr int value_name = 1, value_type = 2, tensor_type = 1, element_type = 1, shape = 2,
              dimension = 1, dimension_value = 1, dimension_name = 2, opset_domain = 1,
              opset_version = 2, entry_key = 1, entry_value = 2;
}  // namespace field

enum AttributeType {
  real_attribute = 1,
  integer_attribute = 2,
  string_attribute = 3,
  floats_attribute = 6,
  integers_attribute = 7,
  strings_attribute = 8
};

template <class T>
void add_raw_data(pbf_writer& tensor, const std::vector<double>& values) {
  const std::vector<T> converted(values.begin(), values.end());
  tensor.add_bytes(field::tensor::raw_data, reinterpret_cast<const char*>(converted.data()),
                   converted.size() * sizeof(T));
}

template <class Fill>
void add_attribute(pbf_writer& node, const char* name, AttributeType type, const Fill& fill) {
  pbf_writer attribute(node, field::node::attribute);
  attribute.add_string(field::attribute::name, name);
  fill(attribute);
  attribute.add_int32(field::attribute::type, type);
}

void add_integer(pbf_writer& node, const char* name, std::int64_t value) {
  add_attribute(node, name, integer_attribute,
                [&](pbf_writer& own) { own.add_int64(field::attribute::integer, value); });
}

void describe_node(pbf_writer& node, const std::string& type,
                   const std::vector<std::string>& inputs, const std::string& output) {
  for (const std::string& input : inputs) node.add_string(field::node::input, input);
  node.add_string(field::node::output, output);
  node.add_string(field::node::name, output);
  node.add_string(field::node::op_type, type);
}

void add_property(pbf_writer& model, const std::string& key,
                  const std::vector<std::string>& names) {
  pbf_writer entry(model, field::model::metadata_props);
  entry.add_string(field::entry_key, key);
  entry.add_string(field::entry_value, io::Json(names).dump());
}

}  // namespace

Graph::Graph(OnnxType type) : type_(type) {
  pbf_writer(bytes_).add_string(field::graph::name, "rankstream");
}

std::string Graph::claim(std::string name) {
  while (!names_.insert(name).second) name += '_';
  return name;
}

std::string Graph::numbered(const std::string& stem) {
  return fmt::format("{}_{}", stem, ++count_);
}

void Graph::add_port(int role, const std::string& name, std::size_t columns, OnnxType type) {
  pbf_writer graph(bytes_);
  pbf_writer value(graph, role);
  value.add_string(field::value_name, name);
  pbf_writer about(value, field::value_type);
  pbf_writer tensor(about, field::tensor_type);
  tensor.add_int32(field::element_type, static_cast<std::int32_t>(type));
  pbf_writer shape(tensor, field::shape);
  pbf_writer(shape, field::dimension).add_string(field::dimension_name, "rows");
  pbf_writer(shape, field::dimension).add_uint64(field::dimension_value, columns);
}

std::string Graph::input(const std::string& name, std::size_t columns,
                         std::optional<OnnxType> type) {
  std::string own = claim(name);
  add_port(field::graph::input, own, columns, type.value_or(type_));
  return own;
}

std::string Graph::constant(const std::string& name, const std::vector<double>& values,
                            const Shape& shape, std::optional<OnnxType> type) {
  std::string own = claim(name);
  pbf_writer graph(bytes_);
  pbf_writer tensor(graph, field::graph::initializer);
  for (const std::size_t length : shape) tensor.add_uint64(field::tensor::dims, length);
  tensor.add_int32(field::tensor::data_type, static_cast<std::int32_t>(type.value_or(type_)));
  tensor.add_string(field::tensor::name, own);
  switch (type.value_or(type_)) {
    case OnnxType::float32: add_raw_data<float>(tensor, values); break;
    case OnnxType::int64: add_raw_data<std::int64_t>(tensor, values); break;
    default: add_raw_data<double>(tensor, values);
  }
  return own;
}

std::string Graph::node(const std::string& type, const std::vector<std::string>& inputs,
                        const std::vector<Attribute>& attributes, const std::string& name) {
  std::string output = claim(name.empty() ? numbered(type) : name);
  pbf_writer graph(bytes_);
  pbf_writer node(graph, field::graph::node);
  describe_node(node, type, inputs, output);
  for (const auto& [key, value] : attributes) add_integer(node, key, value);
  for (const char* scale : {"alpha", "beta"}) {  // OMLT does not know their defaults.
    if (type == "Gemm")
      add_attribute(node, scale, real_attribute,
                    [](pbf_writer& own) { own.add_float(field::attribute::real, 1); });
  }
  return output;
}

std::string Graph::cast(const std::string& x, OnnxType type) {
  return node("Cast", {x}, {{"to", static_cast<std::int64_t>(type)}});
}

std::string Graph::join(const std::vector<std::string>& matrices) {
  return node("Concat", matrices, {{"axis", 1}});
}

std::string Graph::columns_of(const std::string& matrix, const std::vector<double>& positions) {
  return node("Gather", {matrix, integers(positions)}, {{"axis", 1}});
}

std::string Graph::look_up(const std::string& x, const Keys& keys,
                           const std::vector<std::int64_t>& values, std::int64_t otherwise) {
  uses_ml_ = true;
  std::string output = claim(numbered("LabelEncoder"));
  pbf_writer graph(bytes_);
  pbf_writer node(graph, field::graph::node);
  describe_node(node, "LabelEncoder", {x}, output);
  node.add_string(field::node::domain, ml_domain);
  if (const auto* texts = std::get_if<std::vector<std::string>>(&keys)) {
    add_attribute(node, "keys_strings", strings_attribute, [&](pbf_writer& own) {
      for (const std::string& text : *texts) own.add_string(field::attribute::strings, text);
    });
  } else if (const auto* whole = std::get_if<std::vector<std::int64_t>>(&keys)) {
    add_attribute(node, "keys_int64s", integers_attribute, [&](pbf_writer& own) {
      for (const std::int64_t key : *whole) own.add_int64(field::attribute::integers, key);
    });
  } else {
    add_attribute(node, "keys_floats", floats_attribute, [&](pbf_writer& own) {
      for (const float key : std::get<std::vector<float>>(keys))
        own.add_float(field::attribute::floats, key);
    });
  }
  add_attribute(node, "values_int64s", integers_attribute, [&](pbf_writer& own) {
    for (const std::int64_t value : values) own.add_int64(field::attribute::integers, value);
  });
  add_integer(node, "default_int64", otherwise);
  return output;
}

std::string Graph::trees(const std::string& x, const Forest& forest) {
  uses_ml_ = true;
  std::string output = claim(numbered("TreeEnsembleRegressor"));
  pbf_writer graph(bytes_);
  pbf_writer node(graph, field::graph::node);
  describe_node(node, "TreeEnsembleRegressor", {x}, output);
  node.add_string(field::node::domain, ml_domain);
  add_integer(node, "n_targets", static_cast<std::int64_t>(forest.outputs));
  for (const auto& list : {std::pair{"nodes_treeids", &forest.trees},
                           {"nodes_nodeids", &forest.nodes},
                           {"nodes_featureids", &forest.columns},
                           {"nodes_missing_value_tracks_true", &forest.gaps_pass},
                           {"nodes_truenodeids", &forest.if_true},
                           {"nodes_falsenodeids", &forest.if_false},
                           {"target_treeids", &forest.leaf_trees},
                           {"target_nodeids", &forest.leaf_nodes},
                           {"target_ids", &forest.leaf_outputs}}) {
    add_attribute(node, list.first, integers_attribute, [&](pbf_writer& own) {
      own.add_packed_int64(field::attribute::integers, list.second->begin(), list.second->end());
    });
  }
  for (const auto& list :
       {std::pair{"nodes_values", &forest.thresholds}, {"target_weights", &forest.leaf_values}}) {
    add_attribute(node, list.first, floats_attribute, [&](pbf_writer& own) {
      own.add_packed_float(field::attribute::floats, list.second->begin(), list.second->end());
    });
  }
  add_attribute(node, "nodes_modes", strings_attribute, [&](pbf_writer& own) {
    for (const char* mode : forest.modes) own.add_string(field::attribute::strings, mode);
  });
  return output;
}

std::string Graph::layer(const std::string& name, const Layer& weights, const std::string& x,
                         const std::string& sums) {
  const std::string weight =
      constant(name + ".weight", weights.weight, {weights.outputs, weights.inputs});
  const std::string bias = floats(name + ".bias", weights.bias);
  return activate(weights.activation, node("Gemm", {x, weight, bias}, {{"transB", 1}}, sums));
}

std::string Graph::activate(Activation activation, const std::string& x) {
  switch (activation) {
    case Activation::identity: return x;
    case Activation::relu: return node("Relu", {x});
    case Activation::tanh: return node("Tanh", {x});
    case Activation::sigmoid: return node("Sigmoid", {x});
    case Activation::softmax: return node("Softmax", {x});
    case Activation::exp: return node("Exp", {x});
    case Activation::threshold:
      return node("Where", {node("Greater", {x, scalar(0)}), scalar(1), scalar(-1)});
    case Activation::gelu: break;
  }
  const std::string erf = node("Erf", {node("Div", {x, scalar(std::numbers::sqrt2)})});
  const std::string twice = node("Mul", {x, node("Add", {erf, scalar(1)})});
  return node("Mul", {twice, scalar(0.5F)});
}

// Only the locale "C" is on every machine. The operator takes a list that is not empty, so a blank
// goes in front.
std::string Graph::lower_case(const std::string& x) {
  const std::string blank = claim(numbered("blank"));
  {
    pbf_writer graph(bytes_);
    pbf_writer tensor(graph, field::graph::initializer);
    tensor.add_uint64(field::tensor::dims, 1);
    tensor.add_int32(field::tensor::data_type, static_cast<std::int32_t>(OnnxType::string));
    tensor.add_string(field::tensor::string_data, " ");
    tensor.add_string(field::tensor::name, blank);
  }
  const std::string list =
      node("Concat", {blank, node("Squeeze", {x, integers({1})})}, {{"axis", 0}});
  const std::string lowered = claim(numbered("StringNormalizer"));
  {
    pbf_writer graph(bytes_);
    pbf_writer normalizer(graph, field::graph::node);
    describe_node(normalizer, "StringNormalizer", {list}, lowered);
    for (const auto& [key, value] : {std::pair{"case_change_action", "LOWER"}, {"locale", "C"}})
      add_attribute(normalizer, key, string_attribute, [text = value](pbf_writer& own) {
        own.add_string(field::attribute::string, text);
      });
  }
  return node("Unsqueeze",
              {node("Slice", {lowered, integers({1}), integers({0x1p62})}), integers({1})});
}

std::string Graph::seal(const std::vector<std::string>& outputs,
                        const std::vector<std::string>& input_names,
                        const std::vector<std::string>& output_names,
                        const std::string& statement) {
  for (const std::string& output : outputs)
    add_port(field::graph::output, output, output_names.size(), type_);
  std::string bytes;
  pbf_writer model(bytes);
  model.add_int64(field::model::ir_version, ir_version);
  model.add_string(field::model::producer_name, "rankstream");
  model.add_string(field::model::producer_version, RANKSTREAM_VERSION);
  if (!statement.empty()) model.add_string(field::model::doc_string, statement);
  model.add_message(field::model::graph, bytes_);
  pbf_writer(model, field::model::opset_import).add_int64(field::opset_version, opset);
  if (uses_ml_) {
    pbf_writer imported(model, field::model::opset_import);
    imported.add_string(field::opset_domain, ml_domain);
    imported.add_int64(field::opset_version, ml_opset);
  }
  add_property(model, "inputs", input_names);
  add_property(model, "outputs", output_names);
  return bytes;
}

}  // namespace rankstream::exporting
