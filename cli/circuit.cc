#include "numerics/approximate/circuit.h"

#include <memory>

#include "flags.h"
#include "numerics/approximate/report.h"
#include "outputs.h"
#include "progress.h"
#include "terminal.h"
#include "text_report.h"

namespace rankstream::cli {
namespace {

struct CircuitArguments {
  std::string file;
  std::string output;
  bool json = false;
  CircuitOptions options;
};

Exit run_circuit(CircuitArguments& arguments) {
  require_outputs({.model = arguments.output}, {arguments.file});
  const CircuitReport report = [&] {
    Watch watch;
    arguments.options.on_progress = watch.callback();
    return circuit(arguments.file, arguments.options);
  }();
  report.network.save(arguments.output);
  io::Json json = approximation::to_json(report);
  json["seconds"] = report.seconds;
  const std::vector<Layer>& layers = report.network.layers();
  const std::string origin = report.gates > 0
                                 ? fmt::format(", for {}; pass-through units: {}",
                                               counted(report.gates, "gate"), report.pass_through)
                                 : "";
  print_report(
      json, arguments.json,
      entry("Function", fmt::format("{}, {}; false is {}", counted(layers[0].inputs, "input"),
                                    counted(layers.back().outputs, "output"),
                                    report.network.domain()[0].lower)) +
          entry("Network", fmt::format("{}, {}{}", counted(layers.size(), "layer"),
                                       counted(report.units, "hidden unit"), origin)) +
          entry("Error", fmt::format("{}, at {}", verdict_text(json),
                                     counted(report.checked_points, "input"))));
  return report.error == 0 ? done : failed;
}

}  // namespace

Action circuit_command(CLI::App& app) {
  const auto arguments = std::make_shared<CircuitArguments>();
  Flags flags(app);
  flags.example("rankstream circuit adder.bench -o adder.safetensors");
  flags.required("FILE", arguments->file, "A truth table, or an ISCAS .bench netlist");
  flags.required("-o,--output", arguments->output, "The network to write, a safetensors file");
  flags.value("--outputs", "N", arguments->options.outputs,
              "A truth table's last columns. Default: 1");
  flags.toggle("--signed", arguments->options.signed_values, "A netlist's false is -1, not 0");
  add_run_flags(flags, arguments->json, arguments->options.seed, arguments->options.threads);
  return [arguments] { return run_circuit(*arguments); };
}

}  // namespace rankstream::cli
