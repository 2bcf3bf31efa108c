#include "export/c_file.h"

#include <cmath>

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

constexpr const char* declarations = R"(
/* Sets `output` to {meaning}, in the order of @_output_names.
 *
 * `numbers` has the columns of @_number_names, as they were in the table: NAN for a gap, and days
 * since 1970-01-01 for a date. `texts` has those of @_text_names, in UTF-8: "" for a gap. Both lists
 * of names end in a null pointer. Any number of threads may call it at once. */
void @_predict_columns({parameters}, double output[]);

enum {{ @_numbers = {numbers}, @_texts = {texts}, @_outputs = {outputs} }};
extern const char *const @_number_names[@_numbers + 1];
extern const char *const @_text_names[@_texts + 1];
extern const char *const @_output_names[@_outputs];

)";

}  // namespace

void CFile::add(std::string_view code) {
  for (std::size_t mark = 0; (mark = code.find('@')) != std::string_view::npos;) {
    text_.append(code.substr(0, mark)).append(prefix_);
    code.remove_prefix(mark + 1);
  }
  text_ += code;
}

bool CFile::use(const CPiece& piece) {
  if (!used_.insert(&piece).second) return false;
  for (const CPiece* needed : piece.needs) use(*needed);
  add(piece.text);
  return true;
}

void CFile::add_names(std::string_view name, const std::vector<std::string>& texts, bool ended) {
  std::vector<std::string> items(texts.size());
  std::ranges::transform(texts, items.begin(), literal);
  if (ended) items.emplace_back("NULL");
  text_ += c_array(fmt::format("const char *const {}_{}", prefix_, name), items, std::identity());
}

CColumns::CColumns(const spec::DataSpec& described) : spec(described) {
  for (std::size_t i = 0; std::string & name : column_names(spec)) {
    auto& names = spec.input(i++).kind == table::Kind::text ? text_names : number_names;
    positions.push_back(names.size());
    names.push_back(std::move(name));
  }
}

std::string CColumns::cell(std::size_t input) const {
  return fmt::format("{}[{}]", spec.input(input).kind == table::Kind::text ? "texts" : "numbers",
                     positions[input]);
}

void CColumns::declare(CFile& file) const {
  file.add(fmt::format(
      declarations, fmt::arg("parameters", columns_parameters),
      fmt::arg("meaning", spec.target.task == Task::regress ? "the targets in their own units"
                                                            : "the probabilities"),
      fmt::arg("numbers", number_names.size()), fmt::arg("texts", text_names.size()),
      fmt::arg("outputs", spec.target.outputs())));
  file.add_names("number_names", number_names, true);
  file.add_names("text_names", text_names, true);
  file.add_names("output_names", spec.target.output_names(), false);
}

std::string c_opening(std::string_view kind, const std::string& statement) {
  return fmt::format(
      "/* A {} exported by rankstream {}. C99; link with -lm, and do not use -ffast-math, which\n"
      " * would lose the gaps. It allocates nothing.{}\n */\n"
      "#include <math.h>\n#include <stddef.h>\n#include <stdint.h>\n",
      kind, RANKSTREAM_VERSION, statement.empty() ? "" : "\n *\n * " + statement);
}

std::string c_activation(Activation activation, Precision precision, std::string_view array,
                         std::size_t count) {
  const char* pattern = "";
  switch (activation) {
    case Activation::identity: return {};
    case Activation::relu: pattern = "  {each} {x} = {x} < 0 ? 0 : {x};\n"; break;
    case Activation::tanh: pattern = "  {each} {x} = tanh{f}({x});\n"; break;
    case Activation::sigmoid: pattern = "  {each} {x} = 1 / (1 + exp{f}(-{x}));\n"; break;
    case Activation::gelu:
      pattern = "  {each} {x} = {x} / 2 * erfc{f}(-0.7071067811865476{f} * {x});\n";
      break;
    case Activation::exp: pattern = "  {each} {x} = exp{f}({x});\n"; break;
    case Activation::threshold: pattern = "  {each} {x} = {x} > 0 ? 1 : -1;\n"; break;
    case Activation::softmax:
      pattern =
          "  {{\n    {real} peak = -INFINITY, sum = 0;\n    {each} peak = {x} > peak ? {x} : "
          "peak;\n"
          "    {each} sum += {x} = exp{f}({x} - peak);\n    {each} {x} /= sum;\n  }}\n";
  }
  const bool narrow = precision == Precision::float32;
  return fmt::format(fmt::runtime(pattern), fmt::arg("x", fmt::format("{}[i]", array)),
                     fmt::arg("each", fmt::format("for (size_t i = 0; i < {}; ++i)", count)),
                     fmt::arg("f", narrow ? "f" : ""),
                     fmt::arg("real", narrow ? "float" : "double"));
}

std::set<double> gap_codes(const spec::DataSpec& spec) {
  std::set<double> codes;
  for (const double code : table::missing_codes({.missing = spec.missing})) {
    for (const double stored : {code, double{static_cast<float>(code)}}) {
      if (std::isfinite(stored)) codes.insert(stored);
    }
  }
  return codes;
}

}  // namespace rankstream::exporting
