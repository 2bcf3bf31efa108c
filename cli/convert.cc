#include <memory>

#include "io/envelope.h"
#include "numerics/operators/report.h"
#include "pages/pages.h"
#include "problem_input.h"
#include "progress.h"
#include "saved_reports.h"
#include "text_report.h"

namespace rankstream::cli {
namespace {

struct ConvertArguments {
  std::string problem;
  std::string output;
  std::optional<std::filesystem::path> page;
  bool json = false;
  ConvertOptions options;
};

Exit run_convert(ConvertArguments& arguments) {
  ConvertOptions& options = arguments.options;
  const Problem problem = load_problem(arguments.problem, options.seed, options.threads,
                                       {.model = arguments.output, .page = arguments.page});
  const LowRankOperator converted = [&] {
    Watch watch;
    options.on_progress = watch.callback();
    return convert(problem.op, problem.domain, options);
  }();
  converted.save(arguments.output);

  const ConvertReport& report = converted.report();
  const io::Json json = operators::full_report(converted.contents());
  const std::string text =
      operator_text(json) +
      entry("A step", fmt::format("{:.3g} s before, {:.3g} s after", report.step_seconds_before,
                                  report.step_seconds_after)) +
      entry("Pays", report.break_even_steps
                        ? fmt::format("after {:.0f} steps", *report.break_even_steps)
                        : "never: a step is no cheaper");
  print_report(json, arguments.json, text);
  for (const std::string& warning : report.warnings) warn(warning);
  const bool missed = report.tolerance_met == false;
  if (missed) {
    const char* remedy =
        options.form == Form::quadratic
            ? "another --form"
            : "--form quadratic or projected, or a domain whose points lie closer together";
    warn(fmt::format("The error is above the tolerance. Try {}.",
                     report.worst_slice_error > operators::fit_share * *options.tolerance
                         ? "a higher rank"
                         : remedy));
  }
  if (arguments.page)
    write_page(convert_page(converted), *arguments.page, "rankstream convert " + arguments.problem,
               text);
  return missed ? tolerance_missed : done;
}

}  // namespace

std::string operator_text(const io::Json& report) {
  const auto real = [&](const char* key) { return report.at(key).get<double>(); };
  const std::string text =
      entry("Operator",
            fmt::format("{} form on {}{}", printable(report.at("form").get<std::string>()),
                        shape_text(report.at("shape")),
                        report.at("alpha").is_null()
                            ? ""
                            : fmt::format(", averaged with alpha {:.4g}", real("alpha")))) +
      entry("Rank", fmt::format("{} (the lower bound is {})", report.at("rank").dump(),
                                report.at("rank_lower_bound").dump())) +
      entry("Points", report.at("points").dump() +
                          (real("net_radius") > 0
                               ? fmt::format(", a net of radius {:.4g}", real("net_radius"))
                               : " samples")) +
      entry("Error", verdict_text(report)) +
      entry("", printable(report.at("scope").get<std::string>(), 120)) +
      entry("Checked", fmt::format("{:.4g} at {} other points; {:.3g} of the largest residual",
                                   real("measured_error"), report.at("checked_points").dump(),
                                   real("relative_error")));
  if (report.at("fixed_point_bound").is_null())
    return text + entry("Iterates", "may drift by the error at each step: no contraction is known");
  return text + entry("Iterates",
                      fmt::format("end within {:.4g} of the fixed point if they stay in the domain "
                                  "({}contraction {:.6g})",
                                  real("fixed_point_bound"),
                                  report.at("contraction_estimated") == true ? "estimated " : "",
                                  real("original_contraction")));
}

Action convert_command(CLI::App& app) {
  const auto arguments = std::make_shared<ConvertArguments>();
  ConvertOptions& options = arguments->options;
  Flags flags(app);
  flags.example(
      "rankstream convert examples/problems/sensing.json --tolerance 0.05 -o op.safetensors");
  flags.required("PROBLEM", arguments->problem, "A JSON file, with the domain to convert on");
  flags.required("-o,--output", arguments->output, "The operator to write, a safetensors file");
  flags.value("--tolerance", "X", options.tolerance, "On the norm of the residual's error");
  flags.value("--form", "shepard|projected|quadratic", options.form, "Default: shepard");
  flags.value("--rank", "K", options.rank, "Fix the rank. Default: from the tolerance");
  flags.value("--samples", "N", options.samples, "Random points of a box, in place of a net");
  flags.value("--max-points", "N", options.max_points, "The largest net. Default: 1000000");
  flags.value("--lipschitz", "X", options.lipschitz, "Of the residual. Default: 2 alpha");
  flags.toggle("--inverse-distance", options.inverse_distance,
               "Weigh all points by 1/(distance + delta)");
  add_run_flags(flags, arguments->json, options.seed, options.threads);
  add_report_flag(flags, arguments->page);
  return [arguments] { return run_convert(*arguments); };
}

}  // namespace rankstream::cli
