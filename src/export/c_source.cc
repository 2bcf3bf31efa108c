#include <fmt/format.h>
#include <math.h>
#include <stddef.h>

#include <cmath>
#include <set>
#include <utility>

#include "core/names.h"
#include "export/c_text.h"
#include "export/export.h"
#include "table/csv_cell.h"

namespace rankstream::exporting {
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

std::string_view activation_body(Activation activation) {
  switch (activation) {
    case Activation::identity: return "";
    case Activation::relu: return "x[i] < 0 ? 0 : x[i]";
    case Activation::tanh: return "tanh{f}(x[i])";
    case Activation::sigmoid: return "1 / (1 + exp{f}(-x[i]))";
    case Activation::gelu: return "x[i] / 2 * erfc{f}(-0.7071067811865476{f} * x[i])";
    case Activation::exp: return "exp{f}(x[i])";
    case Activation::threshold: return "x[i] > 0 ? 1 : -1";
    case Activation::softmax: break;
  }
  return "";
}

// A pattern, like those below.
std::string activation_function(Activation activation) {
  const std::string body = activation != Activation::softmax
                               ? fmt::format("  for (size_t i = 0; i < count; ++i) x[i] = {};\n",
                                             activation_body(activation))
                               : R"(  {real} peak = x[0];
  {real} sum = 0;
  for (size_t i = 1; i < count; ++i) peak = x[i] > peak ? x[i] : peak;
  for (size_t i = 0; i < count; ++i) sum += x[i] = exp{f}(x[i] - peak);
  for (size_t i = 0; i < count; ++i) x[i] /= sum;
)";
  return std::string("\nstatic void {p}_") + name_of(activation) +
         "({real} *x, size_t count) {{\n" + body + "}}\n";
}

constexpr const char* preamble =
    R"(/* A network exported by rankstream {version}. C99; link with -lm. It allocates nothing.
 *
 *   void {p}_predict(const double input[{inputs}], double output[{outputs}]);
 *
 * The inputs are listed in {p}_input_names, and are given as they were in the training table: NAN
 * for a missing one, days since 1970-01-01 for a date, 0 or 1 for each level of a text column.
 * The outputs are {meaning}, listed in {p}_output_names.{bound}
 */
#include <math.h>
#include <stddef.h>

enum {{ {p}_inputs = {inputs}, {p}_outputs = {outputs} }};

extern const char *const {p}_input_names[{inputs}];
extern const char *const {p}_output_names[{outputs}];
void {p}_predict(const double input[{inputs}], double output[{outputs}]);

)";

constexpr const char* layer_function = R"(
static void {p}_layer(const {real} *weight, const {real} *bias, const {real} *x, size_t inputs,
    {real} *y, size_t outputs) {{
  for (size_t j = 0; j < outputs; ++j) {{
    {real} sum = bias[j];
    for (size_t i = 0; i < inputs; ++i) sum += weight[j * inputs + i] * x[i];
    y[j] = sum;
  }}
}}
)";

constexpr const char* predict_start = R"(
void {p}_predict(const double input[{inputs}], double output[{outputs}]) {{
)";

constexpr const char* scaling = R"(  {real} x0[{features}];
  for (size_t i = 0; i < {features}; ++i) {{
    const double value = isnan({cells}[i]) ? {p}_fill[i] : {cells}[i];
    x0[i] = ({real})((value - {p}_offset[i]) * {p}_factor[i]);
  }}
)";

// A copy of the inputs in which wild values and codes are gaps, followed by the indicators of gaps.
std::string guards(const spec::DataSpec& spec, const encode::PlainLayout& layout) {
  std::string text =
      fmt::format("  double cells[{}];\n  for (size_t i = 0; i < {}; ++i) cells[i] = input[i];\n",
                  layout.features(), layout.given_features());
  for (const double code : table::missing_codes({.missing = spec.missing})) {
    for (std::size_t i = 0; i < spec.inputs.size() && std::isfinite(code); ++i) {
      if (spec.input(i).kind == table::Kind::number)
        text += fmt::format("  if (cells[{0}] == {1:#}) cells[{0}] = (double)NAN;\n",
                            layout.firsts[i], code);
    }
  }
  for (const auto& [j, low, high] : spec.fences_on(layout.firsts))
    text +=
        fmt::format("  if (cells[{0}] < {1:#} || cells[{0}] > {2:#}) cells[{0}] = (double)NAN;\n",
                    j, low, high);
  for (std::size_t j = layout.given_features(); const std::size_t input : layout.flagged)
    text += fmt::format("  cells[{}] = isnan(cells[{}]) ? 1 : 0;\n", j++, layout.firsts[input]);
  return text;
}

}  // namespace

std::string to_c(const model::Model& network, std::string_view prefix,
                 const std::string& statement) {
  const bool narrow = network.precision() == Precision::float32;
  const encode::PlainLayout layout(network.encoder);
  const spec::Target& targets = network.spec.target;
  const bool classes = !targets.classes.empty();
  const bool guarded =
      !layout.flagged.empty() || !network.spec.fences.empty() || network.spec.missing;
  const auto fill_in = [&](std::string_view pattern) {
    return fmt::format(
        fmt::runtime(pattern), fmt::arg("p", prefix), fmt::arg("real", narrow ? "float" : "double"),
        fmt::arg("f", narrow ? "f" : ""),
        fmt::arg("bound", statement.empty() ? "" : "\n * " + statement),
        fmt::arg("version", RANKSTREAM_VERSION), fmt::arg("inputs", layout.given_features()),
        fmt::arg("features", layout.features()), fmt::arg("cells", guarded ? "cells" : "input"),
        fmt::arg("outputs", targets.outputs()),
        fmt::arg("meaning",
                 classes ? "the probabilities of the classes" : "the targets in their own units"));
  };

  std::string text = fill_in(preamble);
  text += c_array(fill_in("const char *const {p}_input_names"),
                  input_names(network, Inputs::matrix), literal);
  text += c_array(fill_in("const char *const {p}_output_names"), targets.output_names(), literal);
  text += c_numbers(prefix, "fill", layout.fill);
  text += c_numbers(prefix, "offset", layout.offset);
  text += c_numbers(prefix, "factor", layout.factor);
  if (!classes) {
    text += c_numbers(prefix, "target_offset", targets.offset);
    text += c_numbers(prefix, "target_factor", targets.factor);
  }
  std::string functions = fill_in(layer_function);
  std::string body =
      fill_in(predict_start) + (guarded ? guards(network.spec, layout) : "") + fill_in(scaling);
  std::set<Activation> defined;
  for (std::size_t i = 0; i < network.layers().size(); ++i) {
    const Layer& layer = network.layers()[i];
    for (const auto& [part, values] : {std::pair{"weight", &layer.weight}, {"bias", &layer.bias}}) {
      const std::string name = fmt::format("{}{}", part, i);
      text += narrow ? c_numbers(prefix, name, std::vector<float>(values->begin(), values->end()))
                     : c_numbers(prefix, name, *values);
    }
    body += fmt::format(
        "  {5} x{2}[{4}];\n  {0}_layer({0}_weight{1}, {0}_bias{1}, x{1}, {3}, x{2}, {4});\n",
        prefix, i, i + 1, layer.inputs, layer.outputs, fill_in("{real}"));
    if (layer.activation == Activation::identity) continue;
    if (defined.insert(layer.activation).second)
      functions += fill_in(activation_function(layer.activation));
    body +=
        fmt::format("  {}_{}(x{}, {});\n", prefix, name_of(layer.activation), i + 1, layer.outputs);
  }
  body += fmt::format(
      "  for (size_t i = 0; i < {}; ++i) {{\n    output[i] = (double)x{}[i]{};\n  }}\n}}\n",
      targets.outputs(), network.layers().size(),
      classes ? "" : fill_in(" / {p}_target_factor[i] + {p}_target_offset[i]"));
  return text + functions + body;
}

}  // namespace rankstream::exporting
