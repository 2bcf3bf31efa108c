#include "numerics/tensor/decompose.h"

#include <memory>

#include "core/shape.h"
#include "flags.h"
#include "io/bytes.h"
#include "linalg/parallel.h"
#include "outputs.h"
#include "pages/pages.h"
#include "progress.h"
#include "saved_reports.h"
#include "terminal.h"
#include "text_report.h"

namespace rankstream::cli {
namespace {

struct DecomposeArguments {
  std::string tensor;
  std::string output;
  std::optional<std::filesystem::path> page;
  bool json = false;
  std::string name;
  DecomposeOptions options;
};

Exit run_decompose(DecomposeArguments& arguments) {
  require_outputs({.model = arguments.output, .page = arguments.page}, {arguments.tensor});
  const auto given = read_any_tensor(arguments.tensor, arguments.name);
  const DecomposeReport report = [&] {
    const linalg::Threads threads(arguments.options.threads);
    Watch watch;
    Monitor monitor(watch.callback());
    const std::string source = io::source_name(arguments.tensor);
    return std::visit(
        [&](const auto& x) { return tensor::decompose(x, arguments.options, source, monitor); },
        given);
  }();
  if (report.stop == Stop::cancelled) throw CancelledError("");
  report.save(arguments.output);

  io::Json json = tensor::lasting_report(report);
  json.update({{"slice_errors", report.slice_errors}, {"seconds", report.seconds}});
  json["warnings"] = report.warnings;
  print_report(json, arguments.json, cp_text(json));
  for (const std::string& warning : report.warnings) warn(warning);
  if (report.stop == Stop::iteration_limit)
    warn("The fit was still improving. --max-iterations allows it more sweeps.");
  const bool missed = report.tolerance_met == false;
  if (missed) warn("No rank that was tried met the tolerance. Raise it, or --max-rank.");
  if (arguments.page) {
    write_page(decompose_page(report, arguments.options), *arguments.page,
               "rankstream decompose " + arguments.tensor, cp_text(json));
  }
  return missed ? tolerance_missed : done;
}

}  // namespace

std::string cp_text(const io::Json& report) {
  const std::size_t missing = report.at("missing");
  const char* over = missing == std::numeric_limits<std::size_t>::max() ? "over " : "";
  return entry("Tensor", shape_text(report.at("shape")) +
                             (missing > 0 ? fmt::format(", {}{} unknown", over, missing) : "")) +
         entry("Rank", fmt::format("{} (the lower bound is {})", report.at("rank").dump(),
                                   report.at("rank_lower_bound").dump())) +
         entry("Error", verdict_text(report)) +
         entry("Fit", fmt::format("{:.7g}", report.at("fit").get<double>())) +
         entry("Worst slice",
               fmt::format("{:.6g}, at index {}", report.at("worst_slice_error").get<double>(),
                           report.at("worst_slice").dump()));
}

Action decompose_command(CLI::App& app) {
  const auto arguments = std::make_shared<DecomposeArguments>();
  DecomposeOptions& options = arguments->options;
  Flags flags(app);
  flags.example("rankstream decompose cube.npy --tolerance 0.05 -o cp.safetensors");
  flags.required("TENSOR", arguments->tensor, "npy, safetensors or .tns, with 3 or more axes");
  flags.required("-o,--output", arguments->output, "The CP model to write, a safetensors file");
  flags.value("--name", "NAME", arguments->name, "Which tensor of a safetensors file");
  flags.toggle("--missing", options.missing, "NaN and unlisted entries are unknown");
  add_run_flags(flags, arguments->json, options.seed, options.threads);
  add_report_flag(flags, arguments->page);
  flags.group("Goal (one of the first three; slices lie along the last axis)");
  flags.value("--rank", "K", options.rank, "The number of terms");
  flags.value("--tolerance", "X", options.tolerance, "On the error over the tensor's norm");
  flags.value("--slice-tolerance", "X", options.slice_tolerance, "On the error of every slice");
  flags.value("--objective", "total|worst-slice", options.objective, "For --rank. Default: total");
  flags.group("Effort");
  flags.value("--max-rank", "K", options.max_rank, "For a tolerance. Default: 512");
  flags.value("--restarts", "N", options.restarts, "More starts. Default: up to 7, if cheap");
  flags.value("--convergence", "X", options.convergence, "The least relative gain of a sweep");
  flags.value("--max-iterations", "N", options.max_iterations, "Sweeps in a fit. Default: 5000");
  return [arguments] { return run_decompose(*arguments); };
}

}  // namespace rankstream::cli
