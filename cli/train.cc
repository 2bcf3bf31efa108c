#include <memory>

#include "flags.h"
#include "nets/train/report.h"
#include "nets/train/train.h"
#include "pages/pages.h"
#include "processes.h"
#include "progress.h"
#include "terminal.h"
#include "text_report.h"
#include "train_files.h"

namespace rankstream::cli {
namespace {

using io::Json;
namespace fs = std::filesystem;

// Without --checkpoint, an interrupted run is saved beside the model.
fs::path checkpoint_path(const TrainArguments& arguments) {
  return arguments.checkpoint.value_or(arguments.output + ".checkpoint");
}

void check_paths(const TrainArguments& arguments) {
  if (arguments.stop_after == 0U) refuse("--stop-after is 0, but must be at least 1.");
  check_data_paths(arguments);
}

TrainedRun run_training(const Dataset& data, TrainOptions options, const std::string& label,
                        std::optional<std::size_t> stop_after) {
  const Interruption interruption;
  ProgressBar bar(label);
  History history;
  options.on_progress = [&](const TrainProgress& progress) {
    bar.show(progress);
    history.add(progress);
    const bool paused =
        stop_after && progress.epoch >= *stop_after && progress.step < progress.steps;
    return !paused && !Interruption::is_requested();
  };
  if (options.on_warning) {
    options.on_warning = [&bar, pass_on = options.on_warning](const std::string& warning) {
      bar.erase();
      pass_on(warning);
    };
  }
  TrainReport report = training::train(data, options, processes());
  return {std::move(report), std::move(history)};
}

// The same run with exact steps. Its failure must not cost the user the model that they have.
std::optional<TrainedRun> run_dense(const Dataset& data, TrainOptions options) {
  options.dense = true;
  options.precision.reset();
  options.checkpoint.reset();
  options.on_warning = {};
  try {
    return run_training(data, options, "dense run", std::nullopt);
  } catch (const DivergedError& failure) {
    warn(fmt::format("The dense run for --compare failed. {}", failure.what()));
    return std::nullopt;
  }
}

const char* main_score(const Json& report) {
  if (!report["test"].is_null()) return "test";
  return report["validation"].is_null() ? "training" : "validation";
}

std::string report_text(const TrainReport& report, const Json& json) {
  const TrainSettings& settings = report.settings;
  const std::vector<Layer>& layers = report.network.layers();
  const std::size_t outputs = layers.back().outputs;
  std::string widths = std::to_string(report.features);
  for (const Layer& layer : layers) widths += fmt::format("-{}", layer.outputs);

  std::string text =
      entry("Task", task_text(settings.task, outputs, report.network.target_names())) +
      entry("Data", fmt::format("{}, {}, scale {}", counted(report.rows, "row"),
                                counted(report.features, "feature"), name_of(settings.scale))) +
      entry("Network", layers.size() > 1 ? widths + ", " + name_of(settings.activation) : widths) +
      outcome_text(json);
  for (const auto& [key, name] :
       {std::pair{"training", "Training"}, std::pair{"validation", "Validation"},
        std::pair{"test", "Test"}}) {
    if (!json[key].is_null()) text += entry(name, score_text(json[key]));
  }
  text += entry("Time", fmt::format("{:.3f} s{}", report.seconds,
                                    report.resumed_steps > 0 ? " since it was resumed" : ""));
  if (json.contains("bytes_sent")) {
    text += entry("Processes", fmt::format("{}, which sent {:.4g} MB", json["processes"].get<int>(),
                                           json["bytes_sent"].get<double>() / 1e6));
  }
  if (json.contains("dense")) {
    const Json& dense = json["dense"];
    text += entry(
        "Dense run",
        fmt::format("{}; loss {:.6g} (objective {:.6g})", score_text(dense[main_score(dense)]),
                    dense["loss"].get<double>(), dense["objective"].get<double>()));
    text += entry("Dense time",
                  fmt::format("{:.3f} s, {}", dense["seconds"].get<double>(),
                              json["speedup"].is_null()
                                  ? "for the whole run"
                                  : fmt::format("{:.2f}x as long", json["speedup"].get<double>())));
  }
  return text + confusion_text(json[main_score(json)], report.network.classes());
}

const char* remedy_for_error(const TrainOptions& options, const TrainReport& report) {
  if (2 * report.rounding_error > report.error) return "give --precision float32";
  return options.rank ? "raise --rank or leave it out" : "train with --dense";
}

Exit report_pause(const TrainArguments& arguments, const TrainReport& report) {
  say("stopped", fmt::format("The run is saved in {} after {}. Repeat the command with --resume{} "
                             "to go on; the model{} written when it ends.",
                             checkpoint_path(arguments).string(), counted(report.steps, "step"),
                             arguments.stop_after ? " and without --stop-after" : "",
                             arguments.page ? " and the page are" : " is"));
  if (Interruption::is_requested() || !arguments.stop_after) return interrupted;
  if (arguments.json) print(json_text(training::full_report(report)));
  return done;
}

Exit run_train(TrainArguments& arguments) {
  check_paths(arguments);
  TrainOptions& options = arguments.training;
  options.threads = threads_for(options.threads);
  if (arguments.init) options.init = Network::load(*arguments.init);
  const Dataset data = read_inputs(arguments, processes());
  options.checkpoint = {checkpoint_path(arguments), arguments.resume,
                        arguments.checkpoint || arguments.resume};
  options.on_warning = warn;

  const TrainedRun run = run_training(data, options, "training", arguments.stop_after);
  const TrainReport& report = run.report;
  if (report.stop == Stop::cancelled) return report_pause(arguments, report);
  if (processes().is_root()) {
    report.network.save(arguments.output);
    if (arguments.resume && !arguments.checkpoint) fs::remove(checkpoint_path(arguments));
  }

  Json json = training::full_report(report);
  const std::optional<std::size_t> sent = bytes_sent();
  if (sent) json.update({{"processes", processes().count()}, {"bytes_sent", *sent}});
  add_notes(data, options.test, json);
  if (arguments.compare && options.dense) warn("--compare has no effect with --dense.");
  auto dense = arguments.compare && !options.dense ? run_dense(data, options) : std::nullopt;
  const bool cut_short = dense && dense->report.stop == Stop::cancelled;
  if (cut_short) dense.reset();
  if (dense) {
    json["dense"] = training::full_report(dense->report);
    if (sent) json["dense"]["bytes_sent"] = bytes_sent().value_or(0) - *sent;
    json["speedup"] =
        report.resumed_steps == 0 ? Json(dense->report.seconds / report.seconds) : Json();
  }
  print(arguments.json ? json_text(json) : report_text(report, json));

  const bool missed = report.tolerance_met == false;
  if (missed) {
    warn(fmt::format("The error {:.3g} is above the tolerance {:g}. To lower it, {}.", report.error,
                     report.tolerance.value_or(0), remedy_for_error(options, report)));
  }
  if (arguments.page && processes().is_root()) {
    write_page(train_page(run, dense), *arguments.page, "rankstream train " + arguments.data,
               report_text(report, json));
  }
  if (cut_short) return interrupted;
  return missed && options.tolerance ? tolerance_missed : done;
}

}  // namespace

Action train_command(CLI::App& app) {
  const auto arguments = std::make_shared<TrainArguments>();
  add_train_flags(app, *arguments);
  return [arguments] { return run_train(*arguments); };
}

}  // namespace rankstream::cli
