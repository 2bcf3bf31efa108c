#include "rankstream/export.h"

#include <memory>

#include "export/export.h"
#include "flags.h"
#include "io/envelope.h"
#include "model/model_file.h"
#include "outputs.h"
#include "terminal.h"
#include "text_report.h"

namespace rankstream::cli {
namespace {

struct ExportArguments {
  std::string model;
  std::string output;
  bool json = false;
  ExportOptions options;
};

void explain_inputs(const spec::DataSpec& spec, Inputs inputs, bool in_c) {
  const auto has = [&](table::Kind kind) {
    return std::ranges::any_of(spec.inputs,
                               [&](std::size_t field) { return spec.fields[field].kind == kind; });
  };
  if (has(table::Kind::text)) {
    const std::string indicators =
        "A text column goes in as indicators: 1 for its level and 0 for the others. ";
    say("note",
        inputs == Inputs::columns
            ? fmt::format("A text column goes in as strings, with an empty one for a gap.{}",
                          in_c ? "" : " Trim them first.")
            : indicators + (inputs == Inputs::plain
                                ? "In an optimiser, make them binary, with a sum of 1."
                                : "With --inputs columns, ONNX takes the texts themselves."));
  }
  if (has(table::Kind::date)) say("note", "A date goes in as days since 1970-01-01.");
}

std::string call_text(const io::Json& report) {
  std::string text =
      entry("Call", report["function"].get<std::string>() + "(numbers, texts, output)");
  for (const auto& [name, key] : {std::pair{"Numbers", "numbers"}, {"Texts", "texts"}}) {
    // A caller needs their whole order.
    constexpr std::size_t most_shown = 100;
    auto names = report[key].get<std::vector<std::string>>();
    if (names.size() > most_shown) text += entry(name, list_text(names));
    if (names.size() > most_shown || names.empty()) continue;
    for (std::string& own : names) own = printable(own);
    text += entry(name, fmt::format("{}", fmt::join(names, ", ")));
  }
  return text;
}

Exit run_export(const ExportArguments& arguments) {
  require_output(arguments.output, {arguments.model});
  const std::shared_ptr<const model::Model> model = model::load(arguments.model);
  const io::Json report = exporting::export_described(*model, arguments.output, arguments.options);
  const bool in_c = report.contains("function");
  explain_inputs(model->spec,
                 in_c ? Inputs::columns : io::word_from<Inputs>(report["form"], arguments.model),
                 in_c);
  for (const std::string& warning : report["warnings"].get<std::vector<std::string>>())
    warn(warning);
  if (arguments.json) {
    print(json_text(report));
    return done;
  }
  auto outputs = report["outputs"].get<std::vector<std::string>>();
  if (outputs[0].empty()) outputs[0] = "the answer";
  const auto statement = report["statement"].get<std::string>();
  const char* scores =
      arguments.options.inputs == Inputs::plain ? "the logits of " : "the probabilities of ";
  print(entry("Wrote", arguments.output) +
        (report["bounds"].is_null() ? "" : entry("", report["bounds"].get<std::string>())) +
        (in_c ? call_text(report) : entry("Inputs", list_text(report["inputs"]))) +
        entry("Outputs", model->spec.target.task == Task::regress
                             ? list_text(outputs) + (report.value("output", "") == "logarithm"
                                                         ? ", as logarithms"
                                                         : ", unscaled")
                             : scores + list_text(outputs)) +
        (statement.empty() ? "" : entry("Bound", statement)));
  return done;
}

}  // namespace

Action export_command(CLI::App& app) {
  const auto arguments = std::make_shared<ExportArguments>();
  Flags flags(app);
  flags.example("rankstream export model.safetensors -o model.onnx");
  flags.required("MODEL", arguments->model, "A model that rankstream wrote");
  flags.required("-o,--output", arguments->output,
                 "The format: .onnx, .c, .csv (breakpoints) or .lp");
  flags.value("--inputs", "columns|matrix|plain", arguments->options.inputs,
              "For .onnx. plain is for OMLT");
  flags.value("--interval", "P", arguments->options.interval,
              "For .onnx: add intervals, or sets of classes");
  flags.value("--lookup", "float32|fixed16", arguments->options.lookup,
              "For .c: a table of pieces");
  flags.value("--outside", "clamp|extend", arguments->options.outside,
              "Beyond its domain. Default: clamp");
  flags.toggle("--json", arguments->json, "Print the inputs and outputs as one JSON object");
  return [arguments] { return run_export(*arguments); };
}

}  // namespace rankstream::cli
