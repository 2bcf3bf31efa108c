#include <cmath>

#include "fit/fit.h"
#include "io/envelope.h"
#include "model/model_file.h"
#include "model/trees.h"
#include "spec/spec_file.h"

namespace rankstream::fitting {
namespace {

using io::Json;

Json score_json(const std::optional<Score>& score, bool with_confusion) {
  Json json = score ? model::to_json(*score) : Json();
  if (score && !with_confusion) json.erase("confusion");
  return json;
}

template <class Item, class Describe>
Json list_of(const std::vector<Item>& items, const Describe& describe) {
  Json list = Json::array();
  for (const Item& item : items) list.push_back(describe(item));
  return list;
}

Json point_json(const OperatingPoint& p) {
  Json json = RANKSTREAM_JSON(p.threshold, p.flagged, p.precision, p.recall, p.f1);
  if (!p.name.empty()) json["name"] = p.name;
  return json;
}

Json findings_json(const FitReport& report) {
  const spec::DataSpec& spec = report.ensemble.contents().spec;
  const spec::Target& target = spec.target;
  Json json{
      {"loss", target.task == Task::regress ? Json(target.loss.name()) : Json()},
      {"measure", "log loss"},
      {"exposure", spec.exposure != absent ? Json(spec.field_name(spec.exposure)) : Json()},
      {"positive",
       target.classes.size() == 2 ? spec::typed_classes(target)[target.positive] : Json()},
      {"thresholds", list_of(report.thresholds, point_json)},
      {"curve", list_of(report.curve, point_json)},
      {"intervals", list_of(report.intervals,
                            [](const CoverageReport& c) {
                              return RANKSTREAM_JSON(c.coverage, c.measured, c.size);
                            })},
      {"effects", list_of(report.effects,
                          [](const Effect& e) {
                            return RANKSTREAM_JSON(e.column, e.dates, e.values, e.levels,
                                                   e.answers);
                          })},
      {"columns", list_of(report.columns,
                          [](const ColumnUse& c) { return RANKSTREAM_JSON(c.column, c.use); })},
      {"over_time", nullptr}};
  if (target.task == Task::regress)
    json["measure"] = report.validation.by_deviance ? "deviance" : "RMSE";
  if (!report.over_time.empty()) {
    json["over_time"] = {{"column", report.time_column},
                         {"dates", report.time_is_date},
                         {"bins", list_of(report.over_time, [](const TimeBin& bin) {
                            return RANKSTREAM_JSON(bin.time, bin.predicted, bin.observed);
                          })}};
  }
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
  json.update(findings_json(report));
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
  all["held_out"] = {{"columns", report.shown_columns},
                     {"worst", list_of(report.worst,
                                       [](const HeldOutRow& r) {
                                         return RANKSTREAM_JSON(r.place, r.predicted, r.observed,
                                                                r.label, r.answer, r.cells);
                                       })},
                     {"sample", list_of(report.sample, [](const HeldOutRow& r) {
                        const std::optional time =
                            std::isnan(r.time) ? std::nullopt : std::optional(r.time);
                        return RANKSTREAM_JSON(time, r.predicted, r.observed);
                      })}};
  if (report.ensemble.task() == Task::classify) all["classes"] = report.ensemble.classes();
  return all;
}

}  // namespace rankstream::fitting
