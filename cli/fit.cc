#include "fit/fit.h"

#include <memory>

#include "answers_csv.h"
#include "io/atomic_file.h"
#include "io/csv_writer.h"
#include "outputs.h"
#include "pages/fit_page.h"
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
  std::optional<std::filesystem::path> answers;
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

// The targets' names, which are known before the work.
std::string answers_header(const Dataset& data) {
  const spec::TargetColumns targets = data.contents().target_columns();
  std::vector<std::string> names;
  for (std::size_t k = 0; k < targets.columns.size(); ++k)
    names.insert(names.end(),
                 {io::csv_cell(targets.column(k).name), fmt::format("prediction_{}", k + 1)});
  return fmt::format("{}", fmt::join(names, ","));
}

void write_answers(const FitReport& report, const std::filesystem::path& path) {
  const spec::CopiedColumns none;
  CsvWriter writer(report.ensemble.contents(), none,
                   {.probabilities = report.ensemble.task() != Task::regress});
  std::string text = writer.header();
  writer.append(report.cross_validated, text);
  io::write_pieces(path, [&](const io::Write& write) { write(text); });
}

Exit run_fit(FitArguments& arguments) {
  auto& [shared, options, answers] = arguments;
  check_data_paths(shared);
  if (answers && processes().is_root())
    require_output(*answers, {shared.data, shared.reading.labels, shared.test, shared.test_labels,
                              shared.output, shared.page});
  WholeReader reader;
  const Dataset data = read_inputs(shared, reader);
  if (answers) require_no_table(*answers, answers_header(data), data.contents().spec);
  options.cross_validated = answers && processes().is_root();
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
  if (finished && options.cross_validated) write_answers(report, *answers);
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
    const spec::Target& target = ensemble.contents().spec.target;
    write_page(pages::fit_page(json, {target.names, ensemble.classes(), target.positive}), page,
               "rankstream fit " + shared.data, "");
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
  flags.group("The model");
  flags.custom(
      "--loss", "NAME", [&options](const std::string& text) { options.loss = Loss::named(text); },
      "squared, absolute, poisson, gamma, tweedie[:POWER] or quantile:Q. Default: detected");
  flags.value("--exposure", "COLUMN", options.exposure, "The target is proportional to it");
  flags.value("--positive", "LABEL", options.positive,
              "One of two classes. Default: 1, true, yes or the rarer");
  flags.repeated("--increasing", "COLUMNS", options.increasing,
                 "The answer never falls as they rise");
  flags.repeated("--decreasing", "COLUMNS", options.decreasing,
                 "The answer never rises as they do");
  flags.group("Cross-validation");
  flags.value("--effort", "quick|normal|thorough", options.effort,
              "How much is tried. Default: normal");
  flags.custom(
      "--families", "linear,networks,trees",
      [&options](const std::string& text) {
        options.families.clear();
        for (const std::string& name : split_commas(text))
          options.families.push_back(parse_word<ModelFamily>("--families", trim(name)));
        if (options.families.empty())
          refuse("--families is empty. Give some of linear, networks and trees.");
      },
      "Default: all that suit the data");
  flags.value("--time-limit", "SECONDS", options.time_limit,
              "End early by the clock; such a run cannot be repeated");
  flags.value("--folds", "N", options.folds, "Default: 5, or 10 if thorough");
  flags.value("--groups", "COLUMN|none", options.groups,
              "Rows with equal cells share a fold. Default: detected");
  flags.value("--time-order", "COLUMN|none", options.time_order,
              "Validate on later rows. Default: detected");
  flags.value("--cross-validated", "FILE", arguments->answers,
              "Write each row's held-out answer as CSV");
  add_column_flags(flags, arguments->shared);
  add_dialect_flags(flags, arguments->shared.reading.dialect);
  return [arguments] { return run_fit(*arguments); };
}

}  // namespace rankstream::cli
