#include "nets/train/report.h"

#include "io/envelope.h"
#include "model/score.h"

namespace rankstream::training {

using io::Json;

Json to_json(const TrainSettings& settings) {
  io::Json json = RANKSTREAM_JSON(
      settings.task, settings.scale, settings.hidden, settings.activation, settings.optimizer,
      settings.epochs, settings.batch_size, settings.learning_rate, settings.schedule,
      settings.momentum, settings.l2, settings.tolerance, settings.rank, settings.remainder,
      settings.validation, settings.patience, settings.seed, settings.precision,
      settings.auto_precision, settings.weight_decay, settings.dropout);
  json.update({{"dense", !settings.tolerance}, {"early_stopping", settings.patience.has_value()}});
  return json;
}

Json lasting_report(const TrainReport& report) {
  Json json = io::verdict_json(report);
  json.update(RANKSTREAM_JSON(report.stop, report.rows, report.features, report.steps,
                              report.streamed_steps, report.rank, report.worst_error, report.checks,
                              report.loss, report.objective, report.best_epoch, report.sparse_steps,
                              report.precision, report.rounding_error, report.remainder_gain));
  json.update({{"settings", to_json(report.settings)},
               {"note", report.note.empty() ? Json() : Json(report.note)}});
  return json;
}

Json full_report(const TrainReport& report) {
  const auto score = [](const std::optional<Score>& value) {
    return value ? model::to_json(*value) : Json();
  };
  Json all = lasting_report(report);
  all.update(RANKSTREAM_JSON(report.settings.task, report.settings.scale, report.seconds,
                             report.warnings));
  all.update({{"test", score(report.test)},
              {"validation", score(report.validation)},
              {"training", score(report.training)}});
  if (report.settings.task == Task::classify) all["classes"] = report.network.classes();
  return all;
}

}  // namespace rankstream::training
