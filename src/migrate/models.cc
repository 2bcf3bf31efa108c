#include <algorithm>
#include <cmath>
#include <map>

#include "io/envelope.h"
#include "io/number.h"
#include "migrate/migrate.h"
#include "table/csv_cell.h"

namespace rankstream::migrate {
namespace {

using io::Json;

// A mark or an order that the user gave was a hint that a file could overrule. A date without a
// zone was in UTC.
Json old_reading(const Json& columns, const Json& kind) {
  Json reading{{"binding", false}};
  if (kind == "date") reading["zone"] = Json::array({Json::array({0, 0})});
  if (kind == "date" && columns.contains("date_order"))
    reading["date_order"] = columns["date_order"];
  if (kind == "number" && columns.contains("decimal"))
    reading.update({{"decimal", columns["decimal"]}, {"grouped", true}});
  return reading;
}

bool has_level_like_gap(const Json& levels, const Json& columns) {
  Dialect dialect;
  if (columns.contains("missing")) columns["missing"].get_to(dialect.missing.emplace());
  return std::ranges::any_of(levels.get<std::vector<std::string>>(), [&](const std::string& level) {
    return !level.empty() && table::is_missing(level, dialect);
  });
}

// Two digits are enough to tell 1,234 from 1.234, and columns with equal readings share a record.
void set_size(Json& reading, double size) {
  const double near = io::parse_plain_number(fmt::format("{:.2g}", size)).value_or(0);
  if (!reading.contains("sizes") && std::isfinite(near)) reading["sizes"] = {near, near};
}

void set_levels(Json& reading, const Json& code, const Json& columns) {
  const Json& levels = code.at("levels");
  const auto has = [&](const char* level) {
    return std::ranges::any_of(levels, [&](const Json& each) { return each == level; });
  };
  reading = {{"literal", has_level_like_gap(levels, columns)},
             {"null_is_none", has("None") && !has("") && !code.value("gaps", false)}};
}

void read_network(Json& plan, const Json& columns, std::vector<Json>& readings) {
  if (plan.value("sparse", false)) plan["scale"] = "sparse";
  const bool scaled = plan.at("scale") != "none" && plan["scale"] != "sparse";
  for (std::size_t i = 0, feature = 0, texts = 0; i < readings.size(); ++i) {
    if (columns.at("kinds").at(io::count_from(columns["inputs"][i])) == "text") {
      const Json& code = plan.at("categories").at(texts++);
      set_levels(readings[i], code, columns);
      feature += code["levels"].size() + (code.at("pooled") == true ? 1 : 0);
      continue;
    }
    // Sparse rows have no marks.
    if (plan["scale"] != "sparse")
      set_size(readings[i], std::abs(plan.at("fill").at(feature).get<double>()) +
                                (scaled ? 1 / plan.at("factor").at(feature).get<double>() : 0));
    ++feature;
  }
}

void read_ensemble(Json& encoder, const Json& columns, std::vector<Json>& readings) {
  const auto reading_of = [&](const Json& code) -> Json& {
    const std::size_t input = io::count_from(code.at("input"));
    static_cast<void>(columns["inputs"].at(input));  // It refuses a position past the end.
    return readings[input];
  };
  for (const Json& code : encoder.at("numbers"))
    set_size(reading_of(code),
             std::abs(code.at("center").get<double>()) + 1 / code.at("factor").get<double>());
  for (Json& code : encoder.at("categories")) {
    if (!code.at("levels").empty()) set_levels(reading_of(code), code, columns);
    if (!code.at("keys").empty()) code["float_keys"] = true;
  }
}

// The second of two classes was the positive one, and every loss of numbers was the squared.
void complete_report(Json& metadata) {
  Json& report = metadata.at("report");
  const Json classes = metadata.value("classes", Json::array());
  const bool numbers = report.at("validation").contains("rmse");
  report.update({{"trees", 0U},
                 {"loss", numbers ? Json("squared") : Json()},
                 {"measure", numbers ? "RMSE" : "log loss"},
                 {"positive", classes.size() == 2 ? classes[1] : Json()}});
  for (const char* key : {"folding", "unseen", "exposure", "over_time"}) report[key] = nullptr;
  for (const char* key : {"thresholds", "curve", "intervals", "effects", "columns"})
    report[key] = Json::array();
}

void upgrade_columns(Json& metadata) {
  if (!metadata.contains("columns")) return;
  if (metadata["kind"] == "ensemble") complete_report(metadata);
  Json& columns = metadata["columns"];
  std::vector<Json> readings;
  for (const Json& field : columns.at("inputs").get_ref<const Json::array_t&>())
    readings.push_back(old_reading(columns, columns.at("kinds").at(io::count_from(field))));
  if (metadata.contains("preprocessing"))
    read_network(metadata["preprocessing"], columns, readings);
  if (metadata.contains("encoder")) read_ensemble(metadata["encoder"], columns, readings);

  std::map<Json, Json> fields;
  for (std::size_t i = 0; i < readings.size(); ++i)
    fields[readings[i]].push_back(columns["inputs"][i]);
  for (const auto& [reading, positions] : fields)
    columns["readings"].emplace_back(reading)["columns"] = positions;
  columns["target_reading"] = old_reading(columns, columns.at("target_kind"));
  columns["target_reading"]["literal"] =
      has_level_like_gap(metadata.value("labels", Json::array()), columns);
  columns.update({{"encoding", "WINDOWS-1252"}, {"checks_layout", false}});
}

}  // namespace

void upgrade_model(Json& metadata) {
  if (metadata.at("format") != io::current_format) upgrade_columns(metadata);
  metadata["format"] = io::current_format;
  if (!metadata.contains("encoder")) return;
  if (Json& numbers = metadata["encoder"].at("numbers"); numbers.is_array())
    numbers = io::by_keys(numbers);
}

}  // namespace rankstream::migrate
