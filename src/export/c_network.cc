#include <utility>

#include "export/c_levels.h"
#include "export/export.h"

namespace rankstream::exporting {
namespace {

constexpr const char* matrix_declarations = R"(
/* The same from one number for each of @_input_names, with 0 or 1 for each level of a text. */
void @_predict(const double input[{inputs}], double output[{outputs}]);

enum {{ @_inputs = {inputs} }};
extern const char *const @_input_names[{inputs}];

)";

constexpr const char* layer_function = R"(
static void @_layer(const {0} *weight, const {0} *bias, const {0} *x, size_t inputs,
    {0} *y, size_t outputs) {{
  for (size_t j = 0; j < outputs; ++j) {{
    {0} sum = bias[j];
    for (size_t i = 0; i < inputs; ++i) sum += weight[j * inputs + i] * x[i];
    y[j] = sum;
  }}
}}
)";

constexpr const char* scaling = R"(  {0} x0[{1}];
  for (size_t i = 0; i < {1}; ++i) {{
    const double value = isnan({2}[i]) ? {3}[i] : {2}[i];
    x0[i] = ({0})((value - {4}[i]) * {5}[i]);
  }}
)";

// A copy of the inputs in which wild values and codes are gaps, followed by the indicators of gaps.
std::string guards(const spec::DataSpec& spec, const encode::PlainLayout& layout) {
  std::string text =
      fmt::format("  double cells[{}];\n  for (size_t i = 0; i < {}; ++i) cells[i] = input[i];\n",
                  layout.features(), layout.given_features());
  for (const double code : gap_codes(spec)) {
    for (std::size_t i = 0; i < spec.inputs.size(); ++i) {
      if (spec.input(i).kind == table::Kind::number)
        text += fmt::format("  if (cells[{0}] == {1}) cells[{0}] = (double)NAN;\n",
                            layout.firsts[i], c_number(code));
    }
  }
  for (const auto& [j, low, high] : spec.fences_on(layout.firsts))
    text += fmt::format("  if (cells[{0}] < {1} || cells[{0}] > {2}) cells[{0}] = (double)NAN;\n",
                        j, c_number(low), c_number(high));
  for (std::size_t j = layout.given_features(); const std::size_t input : layout.flagged)
    text += fmt::format("  cells[{}] = isnan(cells[{}]) ? 1 : 0;\n", j++, layout.firsts[input]);
  return text;
}

void add_matrix_function(CFile& file, const model::Model& network,
                         const encode::PlainLayout& layout) {
  const bool narrow = network.precision() == Precision::float32;
  const char* real = narrow ? "float" : "double";
  const bool guarded =
      !layout.flagged.empty() || !network.spec.fences.empty() || network.spec.missing;
  const std::array constants{file.table("fill", layout.fill), file.table("offset", layout.offset),
                             file.table("factor", layout.factor)};
  std::string body = (guarded ? guards(network.spec, layout) : "") +
                     fmt::format(scaling, real, layout.features(), guarded ? "cells" : "input",
                                 constants[0], constants[1], constants[2]);
  file.add(fmt::format(layer_function, real));
  const auto table = [&](const char* stem, const std::vector<double>& values) {
    return narrow ? file.table(stem, std::vector<float>(values.begin(), values.end()))
                  : file.table(stem, values);
  };
  for (std::size_t i = 0; const Layer& layer : network.layers()) {
    const std::array tables{table("weight", layer.weight), table("bias", layer.bias)};
    const std::string values = fmt::format("x{}", i + 1);
    body += fmt::format("  {0} {1}[{2}];\n  @_layer({3}, x{4}, {5}, {1}, {2});\n", real, values,
                        layer.outputs, fmt::join(tables, ", "), i++, layer.inputs);
    body += c_activation(layer.activation, network.precision(), values, layer.outputs);
  }
  const spec::Target& target = network.spec.target;
  std::string unscaling;
  if (target.classes.empty()) {
    unscaling = fmt::format(" / {}[i]", file.table("target_factor", target.factor));
    unscaling += fmt::format(" + {}[i]", file.table("target_offset", target.offset));
  }
  file.add(fmt::format(
      "\nvoid @_predict(const double input[{0}], double output[{1}]) {{\n{2}"
      "  for (size_t i = 0; i < {1}; ++i) output[i] = (double)x{3}[i]{4};\n}}\n",
      layout.given_features(), target.outputs(), body, network.layers().size(), unscaling));
}

void add_columns_function(CFile& file, const CColumns& columns, const encode::Encoder& encoder,
                          const encode::PlainLayout& layout) {
  std::string body = "  (void)texts;\n  @_predict(numbers, output);\n";
  if (!encoder.categories.empty()) {
    body = "  double input[@_inputs] = {0};\n  uint32_t level;\n  (void)numbers;\n";
    for (const encode::NumberCode& code : encoder.numbers)
      body +=
          fmt::format("  input[{}] = {};\n", layout.firsts[code.input], columns.cell(code.input));
    CLevels levels(file, columns, encoder);
    for (const encode::CategoryCode& code : encoder.categories) {
      const std::size_t first = layout.firsts[code.input];
      body += fmt::format("  level = {};\n", levels.level(code));
      body += code.pooled ? fmt::format("  input[{0} + (level > {1} ? {1} : level)] = 1;\n", first,
                                        code.indicators)
                          : fmt::format("  if (level < {}) input[{} + level] = 1;\n",
                                        code.indicators, first);
    }
    body += "  @_predict(input, output);\n";
  }
  file.add(fmt::format("\nvoid @_predict_columns({}, double output[]) {{\n{}}}\n",
                       columns_parameters, body));
}

}  // namespace

std::string to_c(const model::Model& model, std::string_view prefix, const std::string& statement) {
  if (!model.is_network()) return ensemble_to_c(model, prefix, statement);
  const encode::PlainLayout layout(model.encoder);
  const CColumns columns(model.spec);
  CFile file(prefix);
  file.add(c_opening("network", statement));
  columns.declare(file);
  file.add(fmt::format(matrix_declarations, fmt::arg("inputs", layout.given_features()),
                       fmt::arg("outputs", model.outputs())));
  file.add_names("input_names", input_names(model, Inputs::matrix), false);
  add_matrix_function(file, model, layout);
  add_columns_function(file, columns, model.encoder, layout);
  return file.text();
}

}  // namespace rankstream::exporting
