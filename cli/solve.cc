#include <algorithm>
#include <iterator>
#include <memory>

#include "io/atomic_file.h"
#include "io/envelope.h"
#include "io/npy.h"
#include "linalg/dense.h"
#include "numerics/operators/report.h"
#include "outputs.h"
#include "problem_input.h"
#include "progress.h"
#include "rankstream/convert.h"
#include "text_report.h"

namespace rankstream::cli {
namespace {

using io::Json;

struct SolveArguments {
  std::string problem;
  std::optional<std::filesystem::path> converted;
  std::optional<std::filesystem::path> output;
  std::optional<double> tolerance;
  std::uint64_t seed = 0;
  bool check = false;
  bool json = false;
  SolveOptions options;
};

Json nested(const Matrix& matrix) {
  Json rows = Json::array();
  for (std::size_t i = 0; i < matrix.rows; ++i) rows.push_back(linalg::row(matrix, i));
  return rows;
}

void write_matrix(const std::filesystem::path& path, const Matrix& matrix) {
  std::string text;
  for (std::size_t i = 0; i < matrix.rows && path.extension() == ".csv"; ++i) {
    fmt::format_to(std::back_inserter(text), "{}\n", fmt::join(linalg::row(matrix, i), ","));
  }
  io::write_file(path, text.empty()
                           ? io::format_npy({matrix.values.data(), {matrix.rows, matrix.columns}})
                           : text);
}

std::string solve_text(const Json& json, const SolveReport& report, bool show_solution) {
  const auto line = [&](const char* name, const char* key, const char* pattern) {
    return json.contains(key) && !json[key].is_null()
               ? entry(name, fmt::format(fmt::runtime(pattern), json[key].get<double>()))
               : "";
  };
  const Matrix& x = report.solution;
  std::string text =
      entry("Operator",
            fmt::format("on {} x {}, {}", x.rows, x.columns,
                        json["alpha"].is_null() ? "not known to be averaged"
                                                : fmt::format("averaged with alpha {:.4g}",
                                                              json["alpha"].get<double>()))) +
      entry("Iterations", fmt::format("{} ({})", report.iterations, name_of(report.stop))) +
      entry("Error", verdict_text(json)) + line("Objective", "objective", "{:.10g}") +
      line("Fixed point", "distance_bound", "within {:.3g}") +
      line("Drift", "drift_bound", "at most {:.3g} from the original's iterate") +
      line("Residual", "original_residual", "{:.3g} under the original operator");
  if (json.contains("averagedness")) {
    const Json& test = json["averagedness"];
    text +=
        entry("Averaged",
              fmt::format("{} at alpha {:.4g}: of {} pairs, the worst expands by {:.8g}",
                          test["holds"] == true ? "not refuted" : "NO", test["alpha"].get<double>(),
                          test["pairs"].dump(), test["expansion"].get<double>()));
  }
  constexpr std::size_t most_shown = 24;
  if (!show_solution) return text;
  return text + entry("Solution", x.values.size() <= most_shown && x.columns == 1
                                      ? fmt::format("{:.6g}", fmt::join(x.values, " "))
                                      : "give -o FILE.npy or FILE.csv, or --json");
}

Exit run_solve(SolveArguments& arguments) {
  SolveOptions& options = arguments.options;
  if (arguments.output) {
    require_output(*arguments.output, {arguments.converted});
    if (arguments.output->extension() != ".npy" && arguments.output->extension() != ".csv") {
      refuse("{}: the solution is written as .npy or .csv. Give the file one of those endings.",
             arguments.output->string());
    }
    const bool csv = arguments.output->extension() == ".csv";
    io::require_replaceable(*arguments.output, csv ? io::Content::text : io::Content::npy);
  }
  const Problem problem =
      load_problem(arguments.problem, arguments.seed, options.threads, {.other = arguments.output});
  std::optional<LowRankOperator> converted;
  if (arguments.converted) converted = LowRankOperator::load(*arguments.converted, problem.op);
  const Operator op = converted ? converted->as_operator() : problem.op;
  options.tolerance = arguments.tolerance.value_or(options.tolerance);
  SolveReport report;
  std::optional<Averagedness> test;
  {
    Watch watch;
    options.on_progress = watch.callback();
    report =
        converted ? solve(*converted, problem.start, options) : solve(op, problem.start, options);
    if (report.stop == Stop::cancelled) throw CancelledError("");
    const double radius =
        std::max(2 * linalg::distance(problem.start.values, report.solution.values), 1.0);
    if (arguments.check)
      test = averagedness(
          op, problem.start, radius,
          {.seed = arguments.seed, .threads = options.threads, .on_progress = options.on_progress});
  }
  if (arguments.output) write_matrix(*arguments.output, report.solution);

  Json json = operators::to_json(report, op);
  if (arguments.json && !arguments.output) json["solution"] = nested(report.solution);
  if (test)
    json["averagedness"] = {{"holds", test->holds},
                            {"alpha", test->alpha},
                            {"expansion", test->expansion},
                            {"pairs", test->pairs}};
  if (test && !test->holds)
    json["averagedness"]["pair"] = Json::array({nested(test->first), nested(test->second)});
  print_report(json, arguments.json, solve_text(json, report, !arguments.output));
  for (const std::string& warning : report.warnings) warn(warning);
  if (report.tolerance_met == true) return done;
  warn(report.warnings.empty()
           ? "The tolerance was not reached. Raise --max-iterations, or --tolerance."
           : "The tolerance was not reached.");
  return arguments.tolerance ? tolerance_missed : done;
}

}  // namespace

Action solve_command(CLI::App& app) {
  const auto arguments = std::make_shared<SolveArguments>();
  SolveOptions& options = arguments->options;
  Flags flags(app);
  flags.example("rankstream solve examples/problems/lasso.json -o solution.csv");
  flags.required("PROBLEM", arguments->problem, "A JSON file that points at arrays");
  flags.value("-o,--output", "FILE", arguments->output, "Write the solution, as .npy or .csv");
  flags.value("--operator", "FILE", arguments->converted, "Iterate this conversion of the problem");
  flags.value("--tolerance", "X", arguments->tolerance, "On the relative residual. Default: 1e-10");
  flags.value("--max-iterations", "N", options.max_iterations, "Default: 100000");
  flags.value("--anderson", "N", options.anderson, "Memory of the acceleration; 0 for none");
  flags.toggle("--check", arguments->check, "Look for a pair that breaks averagedness");
  add_run_flags(flags, arguments->json, arguments->seed, options.threads);
  return [arguments] { return run_solve(*arguments); };
}

}  // namespace rankstream::cli
