#include <fmt/format.h>

#include <iterator>
#include <set>

#include "core/names.h"
#include "network/export.h"

namespace rankstream::network {
namespace {

// Users' text appears only in string literals. Everything but letters, digits and a few harmless
// signs is an octal escape, which cannot end the literal, start a trigraph or open a comment.
std::string literal(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    const bool plain = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
                       std::string_view(" _-+=.,:()[]<>").find(c) != std::string_view::npos;
    quoted += plain ? std::string(1, c) : fmt::format("\\{:03o}", static_cast<unsigned char>(c));
  }
  return quoted + '"';
}

// The shortest digits that read back as the same number.
template <class T>
std::string number(T value) {
  std::string digits = fmt::format("{}", value);
  if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
  return std::is_same_v<T, float> ? digits + "f" : digits;
}

template <class T, class Spell>
std::string array(std::string_view declaration, const std::vector<T>& values, const Spell& spell) {
  std::string text = fmt::format("{}[{}] = {{", declaration, values.size());
  std::size_t column = 100;
  for (const T& value : values) {
    const std::string item = spell(value);
    if (column + item.size() + 2 > 100) {
      text += "\n   ";
      column = 3;
    }
    fmt::format_to(std::back_inserter(text), " {},", item);
    column += item.size() + 2;
  }
  return text + "\n};\n";
}

template <class T>
std::string numbers(std::string_view prefix, std::string_view name, const std::vector<T>& values) {
  return array(fmt::format("static const {} {}_{}", std::is_same_v<T, float> ? "float" : "double",
                           prefix, name),
               values, number<T>);
}

std::string_view activation_body(Activation activation) {
  switch (activation) {
    case Activation::identity: return "";
    case Activation::relu: return "x[i] < 0 ? 0 : x[i]";
    case Activation::tanh: return "tanhf(x[i])";
    case Activation::sigmoid: return "1 / (1 + expf(-x[i]))";
    case Activation::gelu: return "0.5f * x[i] * erfcf(-0.70710678f * x[i])";
    case Activation::exp: return "expf(x[i])";
    case Activation::threshold: return "x[i] > 0 ? 1.0f : -1.0f";
    case Activation::softmax: break;
  }
  return "";
}

std::string activation_function(std::string_view prefix, Activation activation) {
  const std::string body = activation != Activation::softmax
                               ? fmt::format("  for (size_t i = 0; i < count; ++i) x[i] = {};\n",
                                             activation_body(activation))
                               : R"(  float peak = x[0];
  float sum = 0;
  for (size_t i = 1; i < count; ++i) peak = x[i] > peak ? x[i] : peak;
  for (size_t i = 0; i < count; ++i) sum += x[i] = expf(x[i] - peak);
  for (size_t i = 0; i < count; ++i) x[i] /= sum;
)";
  return fmt::format("\nstatic void {}_{}(float *x, size_t count) {{\n{}}}\n", prefix,
                     name_of(activation), body);
}

constexpr const char* preamble =
    R"(/* A network exported by rankstream {version}. C99; link with -lm. It allocates nothing.
 *
 *   void {p}_predict(const double input[{inputs}], double output[{outputs}]);
 *
 * The inputs are listed in {p}_input_names, and are given as they were in the training table: NAN
 * for a missing one, days since 1970-01-01 for a date, 0 or 1 for each level of a text column.
 * The outputs are {meaning}, listed in {p}_output_names.
 */
#include <math.h>
#include <stddef.h>

enum {{ {p}_inputs = {inputs}, {p}_outputs = {outputs} }};

extern const char *const {p}_input_names[{inputs}];
extern const char *const {p}_output_names[{outputs}];
void {p}_predict(const double input[{inputs}], double output[{outputs}]);

)";

constexpr const char* layer_function = R"(
static void {p}_layer(const float *weight, const float *bias, const float *x, size_t inputs,
    float *y, size_t outputs) {{
  for (size_t j = 0; j < outputs; ++j) {{
    float sum = bias[j];
    for (size_t i = 0; i < inputs; ++i) sum += weight[j * inputs + i] * x[i];
    y[j] = sum;
  }}
}}
)";

constexpr const char* predict_start = R"(
void {p}_predict(const double input[{inputs}], double output[{outputs}]) {{
  float x0[{inputs}];
  for (size_t i = 0; i < {inputs}; ++i) {{
    const double value = isnan(input[i]) ? {p}_fill[i] : input[i];
    x0[i] = (float)((value - {p}_offset[i]) * {p}_factor[i]);
  }}
)";

}  // namespace

std::string to_c(const Network::Contents& network, std::string_view prefix) {
  const data::Preprocessing& preprocessing = network.preprocessing;
  const data::TargetEncoding& targets = preprocessing.targets;
  const bool classes = targets.task == Task::classify;
  const auto fill_in = [&](const char* pattern) {
    return fmt::format(
        fmt::runtime(pattern), fmt::arg("p", prefix), fmt::arg("version", RANKSTREAM_VERSION),
        fmt::arg("inputs", preprocessing.features()), fmt::arg("outputs", targets.outputs()),
        fmt::arg("meaning",
                 classes ? "the probabilities of the classes" : "the targets in their own units"));
  };

  std::string text = fill_in(preamble);
  text += array(fill_in("const char *const {p}_input_names"), data::feature_names(preprocessing),
                literal);
  text += array(fill_in("const char *const {p}_output_names"), data::output_names(preprocessing),
                literal);
  text += numbers(prefix, "fill", preprocessing.inputs.fill);
  text += numbers(prefix, "offset", preprocessing.inputs.offset);
  text += numbers(prefix, "factor", preprocessing.inputs.factor);
  if (!classes) {
    text += numbers(prefix, "target_offset", targets.offset);
    text += numbers(prefix, "target_factor", targets.factor);
  }
  std::string functions = fill_in(layer_function);
  std::string body = fill_in(predict_start);
  std::set<Activation> defined;
  for (std::size_t i = 0; i < network.layers.size(); ++i) {
    const Layer& layer = network.layers[i];
    text += numbers(prefix, fmt::format("weight{}", i), layer.weight);
    text += numbers(prefix, fmt::format("bias{}", i), layer.bias);
    body += fmt::format(
        "  float x{2}[{4}];\n  {0}_layer({0}_weight{1}, {0}_bias{1}, x{1}, {3}, x{2}, {4});\n",
        prefix, i, i + 1, layer.inputs, layer.outputs);
    if (layer.activation == Activation::identity) continue;
    if (defined.insert(layer.activation).second)
      functions += activation_function(prefix, layer.activation);
    body +=
        fmt::format("  {}_{}(x{}, {});\n", prefix, name_of(layer.activation), i + 1, layer.outputs);
  }
  body += fmt::format(
      "  for (size_t i = 0; i < {}; ++i) {{\n    output[i] = (double)x{}[i]{};\n  }}\n}}\n",
      targets.outputs(), network.layers.size(),
      classes ? "" : fill_in(" / {p}_target_factor[i] + {p}_target_offset[i]"));
  return text + functions + body;
}

}  // namespace rankstream::network
