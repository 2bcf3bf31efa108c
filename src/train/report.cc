#include "train/report.h"

#include <utility>

#include "core/names.h"
#include "io/envelope.h"
#include "model/metadata.h"

namespace rankstream::training {

using io::Json;
using io::or_null;

TrainReport outcome(const Job& job, const Scheme& scheme, const Counters& counters,
                    Network network) {
  const std::optional<double> tolerance = job.settings.tolerance;
  return {.network = std::move(network),
          .settings = job.settings,
          .rows = job.total_rows,
          .features = job.features(),
          .steps = counters.step - counters.windows.done,
          .streamed_steps = counters.streamed_steps,
          .rank = scheme.rank(),
          .note = counters.note,
          .tolerance = tolerance,
          .error = counters.error,
          .worst_error = counters.worst_error,
          .tolerance_met = tolerance ? std::optional(counters.error <= *tolerance) : std::nullopt,
          .checks = counters.checks};
}

Json to_json(const TrainSettings& settings) {
  return {{"task", name_of(settings.task)},
          {"scale", name_of(settings.scale)},
          {"hidden", settings.hidden},
          {"activation", name_of(settings.activation)},
          {"optimizer", name_of(settings.optimizer)},
          {"epochs", settings.epochs},
          {"batch_size", settings.batch_size},
          {"learning_rate", settings.learning_rate},
          {"schedule", name_of(settings.schedule)},
          {"momentum", settings.momentum},
          {"l2", settings.l2},
          {"dense", !settings.tolerance},
          {"tolerance", or_null(settings.tolerance)},
          {"rank", or_null(settings.rank)},
          {"remainder", name_of(settings.remainder)},
          {"validation", settings.validation},
          {"early_stopping", settings.patience.has_value()},
          {"patience", or_null(settings.patience)},
          {"seed", settings.seed}};
}

Json lasting_report(const TrainReport& report) {
  Json json = io::verdict_json(report);
  json.update({{"settings", to_json(report.settings)},
               {"stop", name_of(report.stop)},
               {"rows", report.rows},
               {"features", report.features},
               {"steps", report.steps},
               {"streamed_steps", report.streamed_steps},
               {"rank", or_null(report.rank)},
               {"note", report.note.empty() ? Json() : Json(report.note)},
               {"worst_error", report.worst_error},
               {"checks", report.checks},
               {"loss", report.loss},
               {"objective", report.objective},
               {"best_epoch", or_null(report.best_epoch)}});
  return json;
}

Json full_report(const TrainReport& report) {
  const auto score = [](const std::optional<Score>& value) {
    return value ? model::to_json(*value) : Json();
  };
  Json all = lasting_report(report);
  all.update({{"task", name_of(report.settings.task)},
              {"scale", name_of(report.settings.scale)},
              {"test", score(report.test)},
              {"validation", score(report.validation)},
              {"training", score(report.training)},
              {"seconds", report.seconds},
              {"warnings", report.warnings}});
  if (report.settings.task == Task::classify) all["classes"] = report.network.classes();
  return all;
}

}  // namespace rankstream::training
