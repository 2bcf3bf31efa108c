#include <memory>

#include "flags.h"
#include "io/file.h"
#include "model/model_file.h"
#include "numerics/approximate/formula.h"
#include "numerics/approximate/report.h"
#include "outputs.h"
#include "pages/pages.h"
#include "progress.h"
#include "saved_reports.h"
#include "terminal.h"
#include "text_report.h"

namespace rankstream::cli {
namespace {

// A proof rests on the weights alone, so it may be asked of a file that was edited.
Network load_unchecked(const std::string& path) {
  io::TensorFile file = io::read_safetensors(path);
  if (std::exchange(file.altered, false))
    warn(path + ": has changed since it was saved. Its weights are judged as they are now.");
  return Network(model::from_file(std::move(file), io::source_name(path), "network"));
}

struct ApproximateArguments {
  std::string model;  // Written by `approximate`, and read by `verify`.
  std::string formula;
  std::string domain;
  std::optional<std::filesystem::path> table;
  std::optional<std::filesystem::path> page;
  bool json = false;
  ReadOptions reading;
  ApproximateOptions options;
};

using approximation::is_undecided;

std::string bound_text(const io::Json& report) {
  if (report.at("error").is_null()) return "no finite bound was proved";
  const auto error = report.at("error").get<double>();
  if (report.at("tolerance_met") == false && report.at("error") <= report.at("tolerance")) {
    return fmt::format("{:.4g}, but it was NOT shown to stay on its side", error);
  }
  return is_undecided(report) ? fmt::format("at most {}; the tolerance {} is NOT proved",
                                            rounded_up(error), report.at("tolerance").dump())
                              : verdict_text(report);
}

// Models of the first release have no such bound.
std::string fewest_text(const io::Json& report) {
  const io::Json least = report.value("pieces_lower_bound", io::Json());
  if (least.is_null()) return "";
  return entry(
      "Lower bound",
      fmt::format("{}: no continuous polyline with fewer {} (proved)", counted(least, "piece"),
                  report.at("tolerance").is_null() ? "reaches this error" : "meets the tolerance"));
}

Exit show_verdict(const ApproximateReport& report, const ApproximateArguments& arguments,
                  const std::vector<Variable>& domain) {
  io::Json json = approximation::to_json(report, arguments.options.claim, domain);
  json.update({{"seconds", report.seconds}, {"warnings", warnings_given()}});
  print_report(json, arguments.json, approximation_text(json));
  if (report.tolerance_met != false) return done;
  if (report.rounding > 0 && arguments.options.claim.precision == Precision::float64 &&
      report.error - report.rounding <= *report.tolerance) {
    warn(fmt::format(
        "Evaluating the network in doubles may add {:.3g} to its error. Raise the tolerance.",
        report.rounding));
  } else if (report.rounding > *report.tolerance / 10 &&
             arguments.options.claim.precision == Precision::float32) {
    warn(
        fmt::format("Rounding in float32 alone may add {:.3g}. Use float64; `export "
                    "--lookup float32` rounds far less than the layers do.",
                    report.rounding));
  } else if (is_undecided(json)) {
    warn(report.out_of_budget
             ? "The proof ran out of its budget. Raise --max-boxes, or the tolerance."
             : "Doubles are too coarse to decide the claim. Raise the tolerance, or "
               "narrow the domain.");
  } else if (report.method == Method::fitted) {
    warn(report.units >= arguments.options.max_units
             ? "The tolerance was not met. Raise it or --max-units, or try another --activation."
             : "The tolerance was not met, and more units did not help. Raise it, narrow the "
               "domain, or try another --activation.");
  } else {
    warn(report.method ? "The tolerance is not met. Raise it, or narrow the domain."
                       : "The tolerance is not met.");
  }
  return tolerance_missed;
}

Exit run_approximate(ApproximateArguments& arguments) {
  if (arguments.table ? !arguments.formula.empty() || !arguments.domain.empty()
                      : arguments.formula.empty() || arguments.domain.empty()) {
    refuse("Give a FORMULA with --domain, as in \"tanh(x)\" --domain x=-5:5, or else --table.");
  }
  require_outputs({.model = arguments.model, .page = arguments.page}, {arguments.table});
  std::optional<Dataset> table;
  if (arguments.table) {
    announce(table.emplace(read_dataset(*arguments.table, arguments.reading)));
    announce_target(*table, arguments.reading);
  }
  const ApproximateReport report = [&] {
    Watch watch;
    arguments.options.claim.on_progress = watch.callback();
    return table ? approximate(*table, arguments.options)
                 : approximate(arguments.formula, approximation::parse_domain(arguments.domain),
                               arguments.options);
  }();
  report.network.save(arguments.model);
  const Exit status = show_verdict(report, arguments, report.network.domain());
  if (arguments.page) {
    const Claim& claim = arguments.options.claim;
    write_page(
        approximate_page(report, claim,
                         table ? approximation::profile_of(report.network, *table)
                               : approximation::profile_of(report.network, arguments.formula)),
        *arguments.page,
        "rankstream approximate " + arguments.table.value_or(arguments.formula).string(),
        approximation_text(approximation::to_json(report, claim, report.network.domain())));
  }
  return status;
}

Exit run_verify(ApproximateArguments& arguments) {
  const Network network = load_unchecked(arguments.model);
  const std::vector<Variable> domain =
      arguments.domain.empty() ? network.domain() : approximation::parse_domain(arguments.domain);
  if (domain.empty())
    refuse("{}: has no domain of its own. Give --domain, as in x=-5:5.", arguments.model);
  const ApproximateReport report = [&] {
    Watch watch;
    arguments.options.claim.on_progress = watch.callback();
    return verify(network, arguments.formula, domain, arguments.options.claim);
  }();
  return show_verdict(report, arguments, domain);
}

void add_claim_flags(Flags& flags, ApproximateArguments& arguments) {
  Claim& claim = arguments.options.claim;
  flags.value("--domain", "x=LO:HI[,y=LO:HI...]", arguments.domain,
              "The ends may be formulas, such as 2*pi");
  add_run_flags(flags, arguments.json, claim.seed, claim.threads);
  flags.group("The claim");
  flags.value("--tolerance", "X", claim.tolerance, "On the error");
  flags.value("--norm", "sup|l1", claim.norm, "The largest error, or its integral");
  flags.toggle("--relative", claim.relative, "The error is a share of the function");
  flags.value("--side", "both|above|below", claim.side, "Where the network must stay");
  flags.value("--precision", "float64|float32", claim.precision,
              "float32 also covers its rounding");
  flags.value("--loss-lipschitz", "X", claim.loss_lipschitz, "Bound the risk under such a loss");
  flags.value("--max-boxes", "N", claim.max_boxes, "The proof's budget. Default: up to 1000000");
}

}  // namespace

std::string approximation_text(const io::Json& report) {
  const auto real = [&](const char* key) { return report.at(key).get<double>(); };
  const auto word = [&](const char* key) {
    return printable(report.at(key).get<std::string>(), 120);
  };
  std::string size = counted(report.at("units"), "hidden unit");
  if (!report.at("pieces").is_null()) size += ", " + counted(report.at("pieces"), "piece");
  if (!report.at("method").is_null()) size += fmt::format(" ({})", word("method"));
  const std::string kind = fmt::format(
      "{}{} norm{}, {}", report.at("relative") == true ? "relative, " : "", word("norm"),
      report.at("side") == "both" ? "" : ", from " + word("side"), word("precision"));
  std::string text =
      entry("Network", size) + fewest_text(report) + entry("Error", bound_text(report)) +
      entry("", fmt::format("{}; {}; at least {:.4g}", word("scope"), kind, real("lower_bound")));
  std::vector<std::string> place;
  for (const auto& item : report.at("counterexample").items())
    place.push_back(fmt::format("{} = {}", printable(item.key()), item.value().dump()));
  if (!place.empty()) text += entry("Refuted", fmt::format("at {}", fmt::join(place, ", ")));
  if (!report.at("lipschitz").is_null())
    text += entry("Lipschitz", fmt::format("at most {:.6g}", real("lipschitz")));
  if (!report.at("risk_bound").is_null())
    text += entry("Risk", fmt::format("differs by at most {:.4g}", real("risk_bound")));
  return text;
}

Action approximate_command(CLI::App& app) {
  const auto arguments = std::make_shared<ApproximateArguments>();
  ApproximateOptions& options = arguments->options;
  Flags flags(app);
  flags.example(
      "rankstream approximate \"gelu(x)\" --domain x=-8:8 --tolerance 0.001 -o gelu.safetensors");
  flags.value("FORMULA", "", arguments->formula, "Such as \"x*exp(-x^2-y^2)\"");
  flags.required("-o,--output", arguments->model, "The network to write, a safetensors file");
  flags.value("--table", "FILE", arguments->table,
              "In place of a formula: variables, then the value");
  flags.repeated("--target", "COLUMN", arguments->reading.targets,
                 "The table's value. Default: the last");
  flags.repeated("--ignore", "COLUMN", arguments->reading.ignore, "Leave it out of the table");
  add_report_flag(flags, arguments->page);
  add_claim_flags(flags, *arguments);
  flags.group("The network");
  flags.value("--method", "optimal|uniform|boxes|fitted", options.method,
              "Default: optimal for one variable, else fitted");
  flags.value("--pieces", "N", options.pieces, "In place of --tolerance: the least error");
  flags.value("--activation", "tanh|sigmoid|exp|relu", options.activation,
              "For fitted. Default: tanh");
  flags.value("--max-units", "N", options.max_units, "For fitted. Default: 256");
  flags.value("--lipschitz", "X", options.claim.lipschitz,
              "For uniform. Default: from the formula");
  add_dialect_flags(flags, arguments->reading.dialect);
  return [arguments] { return run_approximate(*arguments); };
}

Action verify_command(CLI::App& app) {
  const auto arguments = std::make_shared<ApproximateArguments>();
  Flags flags(app);
  flags.example("rankstream verify gelu.safetensors \"gelu(x)\" --domain x=-8:8 --tolerance 0.001");
  flags.required("MODEL", arguments->model, "A network with one output");
  flags.required("FORMULA", arguments->formula, "What it should be near");
  add_claim_flags(flags, *arguments);
  return [arguments] { return run_verify(*arguments); };
}

}  // namespace rankstream::cli
