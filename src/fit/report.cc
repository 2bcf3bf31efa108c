#include "fit/fit.h"
#include "io/envelope.h"
#include "model/model_file.h"
#include "model/trees.h"

namespace rankstream::fitting {
namespace {

using io::Json;

Json score_json(const std::optional<Score>& score, bool with_confusion) {
  Json json = score ? model::to_json(*score) : Json();
  if (score && !with_confusion) json.erase("confusion");
  return json;
}

}  // namespace

Json lasting_report(const FitReport& report) {
  std::size_t networks = 0;
  std::size_t trees = 0;
  for (const model::Member& member : report.ensemble.contents().members) {
    const auto* own = dynamic_cast<const model::Trees*>(member.predictor.get());
    (own != nullptr ? trees : networks) += own != nullptr ? own->sum().trees.size() : 1;
  }
  Json json = RANKSTREAM_JSON(report.stop, report.effort, report.rows, report.folds, report.folding,
                              report.optimism, report.rank, report.saving);
  json.update({{"tolerance", nullptr},
               {"tolerance_met", nullptr},
               {"error", report.validation.loss()},
               {"evidence", name_of(Evidence::measured)},
               {"task", name_of(report.ensemble.task())},
               {"networks", networks},
               {"trees", trees},
               {"validation", score_json(report.validation, true)},
               {"baseline", score_json(report.baseline, false)},
               {"linear", score_json(report.linear, false)},
               {"unseen", nullptr},
               {"members", Json::array()},
               {"importance", Json::object()},
               {"calibration", Json::array()}});
  if (report.unseen)
    json["unseen"] = {{"column", report.unseen->column},
                      {"score", score_json(report.unseen->score, false)}};
  for (const CandidateReport& c : report.candidates) {
    json["candidates"].push_back(RANKSTREAM_JSON(
        c.name, c.family, c.hidden, c.leaves, c.features, c.bins, c.rank, c.batch_size, c.steps,
        c.best_steps, c.learning_rate, c.weight_decay, c.dropout, c.group_lasso, c.loss, c.weight));
    if (c.weight > 0) json["members"].push_back(json["candidates"].back());
  }
  for (const auto& [column, importance] : report.importance) {
    std::string key = column;
    while (json["importance"].contains(key)) key += "'";  // Columns may share a name.
    json["importance"][key] = importance;
  }
  for (const CalibrationBin& bin : report.calibration) {
    json["calibration"].push_back(RANKSTREAM_JSON(bin.rows, bin.predicted, bin.observed));
    if (report.validation.rmse)
      json["calibration"].back().update(RANKSTREAM_JSON(bin.low, bin.high));
  }
  return json;
}

Json full_report(const FitReport& report) {
  Json all = lasting_report(report);
  all.update(RANKSTREAM_JSON(report.seconds, report.warnings));
  all["test"] = score_json(report.test, true);
  if (report.ensemble.task() == Task::classify) all["classes"] = report.ensemble.classes();
  return all;
}

}  // namespace rankstream::fitting
