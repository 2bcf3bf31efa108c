#include "spec/spec_file.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>
#include <utility>

#include "table/csv_cell.h"

namespace rankstream::spec {
namespace {

using io::Json;

// Only what differs from the default.
Json describe_reading(const table::Reading& reading) {
  const auto all = [](const table::Reading& r) {
    Json json = RANKSTREAM_JSON(r.grouped, r.date_order, r.compact, r.unit, r.literal,
                                r.null_is_none, r.sizes, r.binding);
    json.update({{"decimal", std::string(1, r.decimal.value_or(' '))}, {"zone", r.zone.offsets}});
    return json;
  };
  static const Json plain = all({});
  Json json = all(reading);
  for (const auto& [key, value] : plain.items()) {
    if (json[key] == value) json.erase(key);
  }
  return json;
}

table::Reading read_reading(const Json& json, const io::FileReader& file) {
  table::Reading r;
  RANKSTREAM_FROM_JSON(json, r.grouped, r.compact, r.unit, r.literal, r.null_is_none, r.sizes,
                       r.binding);
  if (json.contains("decimal")) r.decimal = json["decimal"] == "," ? ',' : '.';
  if (json.contains("date_order")) r.date_order = file.word<DateOrder>(json["date_order"]);
  if (json.contains("zone")) json["zone"].get_to(r.zone.offsets);
  return r;
}

Json describe_columns(const DataSpec& spec) {
  Json columns = RANKSTREAM_JSON(spec.named, spec.inputs, spec.targets);
  columns.update({{"names", Json::array()},
                  {"kinds", Json::array()},
                  {"target_names", spec.target.names},
                  {"target_kind", name_of(spec.target.kind)}});
  std::vector<table::Reading> readings;
  for (std::size_t j = 0; j < spec.fields.size(); ++j) {
    const Field& field = spec.fields[j];
    columns["names"].push_back(field.name);
    columns["kinds"].push_back(name_of(field.kind));
    if (field.whole) columns["whole"].push_back(j);
    if (*field.reading == table::Reading()) continue;
    const auto k =
        static_cast<std::size_t>(std::ranges::find(readings, *field.reading) - readings.begin());
    if (k == readings.size())
      columns["readings"].push_back(describe_reading(readings.emplace_back(*field.reading)));
    columns["readings"][k]["columns"].push_back(j);
  }
  if (*spec.target.reading != table::Reading())
    columns["target_reading"] = describe_reading(*spec.target.reading);
  if (!spec.places.empty()) columns["places"] = spec.places;
  if (spec.missing) columns["missing"] = *spec.missing;
  if (!spec.encoding.empty()) columns["encoding"] = spec.encoding;
  if (spec.index_base) columns["index_base"] = *spec.index_base;
  if (spec.first_filled > 0) columns["first_filled"] = spec.first_filled;
  if (spec.numbered) columns["numbered"] = true;
  if (spec.weights != absent) columns["weights"] = spec.weights;
  if (spec.exposure != absent) columns["exposure"] = spec.exposure;
  for (const auto& [field, direction] : spec.directions)
    columns[direction > 0 ? "increasing" : "decreasing"].push_back(field);
  if (!spec.checks_layout) columns["checks_layout"] = false;
  for (const auto& [lowest, highest] : spec.extents) {
    columns["lowest"].push_back(lowest);
    columns["highest"].push_back(highest);
  }
  for (const auto& [input, low, high] : spec.fences)
    columns["fences"].push_back({{"input", input}, {"low", low}, {"high", high}});
  return columns;
}

void read_fields(const Json& columns, const io::FileReader& file, DataSpec& spec) {
  spec.fields.clear();
  for (const Json& name : columns.at("names"))
    spec.fields.push_back({name, file.word<Kind>(columns.at("kinds").at(spec.fields.size()))});
  const std::size_t count = spec.fields.size();
  spec.places = file.positions(columns, "places", io::max_sparse_columns + 1);
  spec.inputs = file.positions(columns, "inputs", count);
  spec.targets = file.positions(columns, "targets", count);
  const auto ascends = [](const std::vector<std::size_t>& list) {
    return std::ranges::adjacent_find(list, std::greater_equal()) == list.end();
  };
  file.require(
      !spec.inputs.empty() && ascends(spec.inputs) && ascends(spec.places) &&
          (spec.places.empty() || spec.places.size() == count) &&
          std::set(spec.targets.begin(), spec.targets.end()).size() == spec.targets.size() &&
          std::ranges::none_of(
              spec.targets,
              [&](std::size_t j) { return std::ranges::binary_search(spec.inputs, j); }),
      "the columns");
  for (const std::size_t j : file.positions(columns, "whole", count)) spec.fields[j].whole = true;
  for (const Json& json : columns.value("readings", Json::array())) {
    const table::SharedReading reading = read_reading(json, file);
    for (const std::size_t j : file.positions(json, "columns", count))
      spec.fields[j].reading = reading;
  }
}

void read_roles(const Json& columns, const io::FileReader& file, DataSpec& spec) {
  const auto is_numeric_input = [&](std::size_t field) {
    return spec.input_of(field) != absent && spec.fields[field].kind != Kind::text;
  };
  if (columns.contains("weights")) {
    spec.weights = io::count_from(columns["weights"]);
    file.require(spec.weights < spec.fields.size(), "the columns");
  }
  if (columns.contains("exposure")) {
    spec.exposure = io::count_from(columns["exposure"]);
    file.require(is_numeric_input(spec.exposure), "the columns");
  }
  for (const auto& [key, direction] : {std::pair{"increasing", 1}, {"decreasing", -1}}) {
    for (const std::size_t field : file.positions(columns, key, spec.fields.size())) {
      file.require(is_numeric_input(field), "the columns");
      spec.directions[field] = direction;
    }
  }
}

void read_columns(const Json& columns, const io::FileReader& file, DataSpec& spec) {
  read_fields(columns, file, spec);
  read_roles(columns, file, spec);
  RANKSTREAM_FROM_JSON(columns, spec.named, spec.numbered, spec.encoding, spec.first_filled,
                       spec.checks_layout);
  columns.at("target_names").get_to(spec.target.names);
  spec.target.kind = file.word<Kind>(columns.at("target_kind"));
  spec.target.reading = read_reading(columns.value("target_reading", Json::object()), file);
  if (columns.contains("missing")) columns["missing"].get_to(spec.missing.emplace());
  if (columns.contains("index_base")) spec.index_base = columns["index_base"] == 0 ? 0 : 1;
  for (const Json& lowest : columns.value("lowest", Json::array()))
    spec.extents.push_back({lowest, columns.at("highest").at(spec.extents.size())});
  file.require(spec.extents.empty() || spec.extents.size() == spec.inputs.size(), "the extents");
  for (const Json& fence : columns.value("fences", Json::array())) {
    const std::size_t input = io::count_from(fence.at("input"));
    file.require(input < spec.extents.size() && spec.input(input).kind != Kind::text &&
                     (spec.fences.empty() || spec.fences.back().column < input),
                 "the fences");
    spec.fences.push_back({input, fence.at("low"), fence.at("high")});
  }
}

void read_classes(const Json& metadata, Target& target) {
  target.classes.clear();
  for (const Json& value : metadata["classes"]) {
    const std::string spelled = value.is_string() ? value.get<std::string>() : value.dump();
    Label label{metadata.contains("labels")
                    ? metadata["labels"].at(target.classes.size()).get<std::string>()
                    : spelled};
    if (target.kind == Kind::number)
      label.number = value.is_number()
                         ? value.get<double>()
                         : table::parse_value(label.text, target.reading->decimal.value_or('.'),
                                              target.reading->unit);
    if (!value.is_number())
      target.type = value.is_boolean() ? table::CellType::truth : table::CellType::text;
    target.classes.push_back(std::move(label));
  }
  if (!std::ranges::all_of(target.classes,
                           [](const Label& label) { return label.number.has_value(); }))
    target.kind = Kind::text;
}

}  // namespace

Json typed_classes(const Target& target) {
  Json classes = Json::array();
  for (const auto& [text, number] : target.classes) {
    const double value = number ? *number : table::parse_value(text).value_or(0);
    if (target.type == table::CellType::text) {
      classes.push_back(text);
    } else if (target.type == table::CellType::truth) {
      classes.push_back(value != 0);
    } else if (std::abs(value) >= 0x1p53 && Json::accept(text)) {
      classes.push_back(Json::parse(text));  // It keeps all 64 bits.
    } else {
      classes.push_back(value == std::floor(value) && std::abs(value) < 0x1p53
                            ? Json(static_cast<std::int64_t>(value))
                            : Json(value));
    }
  }
  return classes;
}

void describe(const DataSpec& spec, Json& metadata, Json& scaling) {
  const Target& target = spec.target;
  scaling.update({{"target_offset", target.offset}, {"target_factor", target.factor}});
  metadata.update({{"task", name_of(target.task)}, {"columns", describe_columns(spec)}});
  if (!target.classes.empty())
    metadata.update({{"classes", typed_classes(target)}, {"labels", target.output_names()}});
  for (const auto& [no, yes] : target.answers)
    metadata["answers"].push_back(Json::array({no, yes}));
  if (target.classes.size() == 2) metadata["positive"] = target.positive;
  if (target.loss.kind != LossKind::squared)
    metadata.update({{"loss", target.loss.name()}, {"loss_given", target.loss_given}});
  for (const auto& [lowest, highest] : target.limits)
    metadata["limits"].push_back(Json::array({lowest, highest}));
}

void read_spec(const Json& metadata, const Json& scaling, const io::FileReader& file,
               DataSpec& spec) {
  Target& target = spec.target;
  const std::size_t outputs = target.outputs();
  const bool classes = target.task == Task::classify;
  if (metadata.contains("columns")) read_columns(metadata["columns"], file, spec);
  target.offset = scaling.value("target_offset", target.offset);
  target.factor = scaling.value("target_factor", target.factor);
  if (classes && metadata.contains("classes")) read_classes(metadata, target);
  if (!classes && metadata.contains("answers")) {
    target.task = Task::multilabel;
    metadata["answers"].get_to(target.answers);
  }
  if (metadata.contains("positive")) target.positive = io::count_from(metadata["positive"]);
  if (metadata.contains("loss")) target.loss = Loss::named(metadata["loss"].get<std::string>());
  target.loss_given = metadata.value("loss_given", false);
  for (const Json& ends : metadata.value("limits", Json::array())) {
    target.limits.push_back({ends.at(0), ends.at(1)});
    file.require(ends[0] <= ends[1], "the limits");
  }
  file.require(target.positive < 2 && (target.limits.empty() || target.limits.size() == outputs) &&
                   (target.task == Task::regress || spec.exposure == absent),
               "the targets");
  file.require(target.outputs() == outputs && target.offset.size() == (classes ? 0 : outputs) &&
                   target.factor.size() == target.offset.size() &&
                   std::ranges::count(target.factor, 0.0) == 0 &&
                   target.answers.size() == (target.task == Task::multilabel ? outputs : 0) &&
                   target.names.size() == (classes ? 1 : outputs) &&
                   (spec.targets.empty() || spec.targets.size() == target.names.size()),
               "the targets");
}

}  // namespace rankstream::spec
