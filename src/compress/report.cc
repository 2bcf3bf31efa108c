#include "compress/compress.h"
#include "model/score.h"

namespace rankstream::compressing {

using io::Json;

Json lasting_report(const CompressReport& report) {
  Json json = io::verdict_json(report);
  json.update(RANKSTREAM_JSON(report.coverage, report.confidence, report.original_bytes,
                              report.hidden, report.bits, report.rows, report.bound_rows,
                              report.made_rows, report.rms, report.agreement));
  return json;
}

Json to_json(const std::optional<Comparison>& test) {
  Json json{{"test", nullptr}, {"original_test", nullptr}, {"test_coverage", nullptr}};
  if (test) json["test_coverage"] = test->coverage;
  if (test && test->compressed)
    json.update({{"test", model::to_json(*test->compressed)},
                 {"original_test", model::to_json(*test->original)}});
  return json;
}

Json full_report(const CompressReport& report) {
  Json json = lasting_report(report);
  json.update(RANKSTREAM_JSON(report.bytes, report.shown_columns, report.seconds, report.warnings));
  json.update(to_json(report.test));
  const spec::Target& target = report.model.contents().spec.target;
  json["loss"] = target.task == Task::regress ? Json(target.loss.name()) : Json();
  for (const SizeTried& size : report.sizes)
    json["sizes"].push_back(
        RANKSTREAM_JSON(size.bytes, size.hidden, size.deviation, size.rms, size.chosen));
  for (const DifferingRow& row : report.worst)
    json["worst"].push_back(
        RANKSTREAM_JSON(row.row, row.place, row.output, row.original, row.compressed, row.cells));
  return json;
}

}  // namespace rankstream::compressing
