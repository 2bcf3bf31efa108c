#include "rankstream/export.h"

#include <memory>

#include "export/export.h"
#include "flags.h"
#include "io/envelope.h"
#include "model/network.h"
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

Exit run_export(const ExportArguments& arguments) {
  require_output(arguments.output, {arguments.model});
  const Network network = exporting::as_exported(Network::load(arguments.model));
  const ExportReport report = export_network(network, arguments.output, arguments.options);

  const features::Preprocessing& preprocessing = network.contents().preprocessing;
  const std::vector<std::string> inputs = features::feature_names(preprocessing);
  const bool classes = network.task() == Task::classify;
  if (!preprocessing.inputs.categories.empty()) {
    say("note", "A text column goes in as indicators: 1 for its level and 0 for the others.");
  }
  if (std::ranges::any_of(preprocessing.schema.inputs, [&](std::size_t field) {
        return preprocessing.schema.fields[field].kind == features::Kind::date;
      })) {
    say("note", "A date goes in as days since 1970-01-01.");
  }
  for (const std::string& warning :
       exporting::export_warnings(network.contents(), arguments.output))
    warn(warning);
  if (arguments.json) {
    print(json_text({{"inputs", inputs},
                     {"outputs", features::output_names(preprocessing)},
                     {"error", io::json_of(report.error)},
                     {"added_error", report.added_error},
                     {"statement", report.statement}}));
    return done;
  }
  print(entry("Wrote", arguments.output) + entry("Inputs", list_text(inputs)) +
        entry("Outputs", classes
                             ? "the probabilities of " + list_text(network.classes())
                             : counted(network.target_names().size(), "target") + ", unscaled") +
        (report.statement.empty() ? "" : entry("Bound", report.statement)));
  return done;
}

}  // namespace

Action export_command(CLI::App& app) {
  const auto arguments = std::make_shared<ExportArguments>();
  Flags flags(app);
  flags.example("rankstream export model.safetensors -o model.onnx");
  flags.required("MODEL", arguments->model, "A network that rankstream wrote");
  flags.required("-o,--output", arguments->output,
                 "The format: .onnx, .c, .csv (breakpoints) or .lp");
  flags.value("--lookup", "float32|fixed16", arguments->options.lookup,
              "For .c: a table of pieces");
  flags.value("--outside", "clamp|extend", arguments->options.outside,
              "Beyond its domain. Default: clamp");
  flags.toggle("--json", arguments->json, "Print the inputs and outputs as one JSON object");
  return [arguments] { return run_export(*arguments); };
}

}  // namespace rankstream::cli
