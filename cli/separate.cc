#include <memory>

#include "flags.h"
#include "infer/types.h"
#include "outputs.h"
#include "progress.h"
#include "table/numeric_table.h"
#include "table/read_table.h"
#include "terminal.h"
#include "text_report.h"

namespace rankstream::cli {
namespace {

struct SeparateArguments {
  std::string first;
  std::string second;
  std::string output;
  bool json = false;
  Dialect dialect;
  SeparateOptions options;
};

table::NumericTable read_points(const std::string& path, const Dialect& dialect) {
  const table::Table table = table::read_table(path, infer::open_request(dialect));
  say("read",
      fmt::format("{}: {}; {}", table.source, table.description, counted(table.rows(), "row")));
  for (const std::string& warning : table.warnings) warn(warning);
  return table::numbers_of(table, false);
}

Exit run_separate(SeparateArguments& arguments) {
  require_outputs({.model = arguments.output}, {arguments.first, arguments.second});
  const table::NumericTable a = read_points(arguments.first, arguments.dialect);
  const table::NumericTable b = read_points(arguments.second, arguments.dialect);
  if (!a.names.empty() && !b.names.empty() && a.names != b.names) {
    refuse("{}: has the columns {}, but {} has {}. Give both the same, in the same order.",
           arguments.second, list_text(b.names), arguments.first, list_text(a.names));
  }
  arguments.options.names = a.names;
  const SeparateReport found = [&] {
    Watch watch;
    arguments.options.on_progress = watch.callback();
    return separate(a.numbers, b.numbers, arguments.options);
  }();
  found.network.save(arguments.output);
  io::Json json = io::Json::parse(found.network.metadata())["report"];
  json["seconds"] = found.seconds;
  print_report(json, arguments.json,
               entry("Network", counted(found.units, "hidden unit")) +
                   entry("Margin", fmt::format("{:.6g}, proved at all {} points", found.margin,
                                               a.numbers.rows + b.numbers.rows)));
  return done;
}

}  // namespace

Action separate_command(CLI::App& app) {
  const auto arguments = std::make_shared<SeparateArguments>();
  Flags flags(app);
  flags.example("rankstream separate inside.csv outside.csv --margin 1 -o model.safetensors");
  flags.required("POINTS_A", arguments->first, "Rows at which the network is above the margin");
  flags.required("POINTS_B", arguments->second, "Rows at which it is below the margin's negative");
  flags.required("-o,--output", arguments->output, "The network to write, a safetensors file");
  flags.value("--margin", "X", arguments->options.margin, "Default: 1");
  add_run_flags(flags, arguments->json, arguments->options.seed, arguments->options.threads);
  add_dialect_flags(flags, arguments->dialect);
  return [arguments] { return run_separate(*arguments); };
}

}  // namespace rankstream::cli
