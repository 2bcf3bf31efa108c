#include "fit/fit.h"

#include <memory>

#include "outputs.h"
#include "pages/pages.h"
#include "processes.h"
#include "progress.h"
#include "saved_reports.h"
#include "terminal.h"
#include "text_report.h"
#include "train_files.h"

namespace rankstream::cli {
namespace {

struct FitArguments {
  TrainArguments shared;
  FitOptions options;
};

// Processes share the candidates and not the rows, so each reads them all.
class WholeReader final : public Communicator {
 public:
  [[nodiscard]] std::size_t local_count() const override { return processes().local_count(); }
};

FitReport run_fitting(const Dataset& data, FitOptions options) {
  const Interruption interruption;
  ProgressBar bar("");
  options.on_progress = [&](const Progress& progress) {
    bar.show(progress);
    return !Interruption::is_requested();
  };
  options.on_warning = [&](const std::string& warning) {
    bar.erase();
    warn(warning);
  };
  return fitting::fit(data, options, processes());
}

Exit run_fit(FitArguments& arguments) {
  auto& [shared, options] = arguments;
  check_data_paths(shared);
  WholeReader reader;
  const Dataset data = read_inputs(shared, reader);
  const TrainOptions& given = shared.training;
  options.task = given.task;
  options.scale = given.scale;
  options.balance_classes = given.balance_classes;
  options.class_weights = given.class_weights;
  options.test = given.test;
  options.seed = given.seed;
  options.threads = threads_for(given.threads);

  const FitReport report = run_fitting(data, options);
  const Ensemble& ensemble = report.ensemble;
  const bool finished = report.stop != Stop::cancelled;
  const std::string output = finished ? shared.output : unfinished_path(shared.output).string();
  if (processes().is_root()) ensemble.save(output);
  io::Json json = fitting::full_report(report);
  add_notes(data, options.test, json);
  if (const auto sent = bytes_sent())
    json.update({{"processes", processes().count()}, {"bytes_sent", *sent}});
  const std::size_t outputs = std::max(ensemble.classes().size(), ensemble.target_names().size());
  const std::string text =
      entry("Task", task_text(ensemble.task(), outputs, ensemble.target_names())) +
      entry("Time", fmt::format("{:.3f} s", report.seconds)) + ensemble_text(json);
  print(shared.json ? json_text(json) : text);
  if (shared.page && processes().is_root()) {
    const auto page = finished ? *shared.page : unfinished_path(*shared.page);
    if (page != *shared.page) say("note", "The unfinished model's page is " + page.string() + ".");
    fit_page(report).write(page, "rankstream fit " + shared.data,
                           text + confusion_text(json["validation"], ensemble.classes()));
  }
  if (finished) return done;
  say("stopped",
      fmt::format("The best model so far is saved in {}.{}", output,
                  output == shared.output ? "" : " " + shared.output + " is unchanged."));
  return interrupted;
}

}  // namespace

Action fit_command(CLI::App& app) {
  const auto arguments = std::make_shared<FitArguments>();
  FitOptions& options = arguments->options;
  Flags flags(app);
  flags.example("rankstream fit table.csv --target price -o model.safetensors --report model.html");
  add_file_flags(flags, arguments->shared);
  flags.group("Cross-validation");
  flags.value("--effort", "quick|normal|thorough", options.effort,
              "How much is tried. Default: normal");
  flags.value("--folds", "N", options.folds, "Default: 5, or 10 if thorough");
  flags.value("--groups", "COLUMN", options.groups, "Rows with equal cells share a fold");
  flags.value("--time-order", "COLUMN", options.time_order, "Validate on later rows");
  add_column_flags(flags, arguments->shared);
  add_dialect_flags(flags, arguments->shared.reading.dialect);
  return [arguments] { return run_fit(*arguments); };
}

}  // namespace rankstream::cli
