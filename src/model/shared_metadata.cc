#include "model/shared_metadata.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "io/limits.h"
#include "model/model_file.h"

namespace rankstream::model {
namespace {

using features::Kind;
using io::Json;

Json typed(const features::Label& label) {
  if (!label.number) return label.text;
  const double number = *label.number;
  const bool whole = number == std::floor(number) && std::abs(number) < 0x1p53;
  return whole ? Json(static_cast<std::int64_t>(number)) : Json(number);
}

}  // namespace

Json describe_columns(const features::Schema& schema) {
  Json columns{{"named", schema.named},
               {"names", Json::array()},
               {"kinds", Json::array()},
               {"inputs", schema.inputs},
               {"targets", schema.targets},
               {"target_names", schema.target_names},
               {"target_kind", name_of(schema.target_kind)}};
  for (const features::Field& field : schema.fields) {
    columns["names"].push_back(field.name);
    columns["kinds"].push_back(name_of(field.kind));
  }
  if (!schema.places.empty()) columns["places"] = schema.places;
  const Dialect& spelling = schema.spelling;
  if (spelling.missing) columns["missing"] = *spelling.missing;
  if (spelling.decimal) columns["decimal"] = std::string(1, *spelling.decimal);
  if (spelling.date_order) columns["date_order"] = name_of(*spelling.date_order);
  if (spelling.index_base) columns["index_base"] = *spelling.index_base;
  if (schema.first_filled > 0) columns["first_filled"] = schema.first_filled;
  if (schema.numbered) columns["numbered"] = true;
  for (const auto& [lowest, highest] : schema.extents) {
    columns["lowest"].push_back(lowest);
    columns["highest"].push_back(highest);
  }
  for (const auto& [input, low, high] : schema.fences)
    columns["fences"].push_back({{"input", input}, {"low", low}, {"high", high}});
  return columns;
}

Json describe_levels(const features::Categories& categories) {
  Json json = RANKSTREAM_JSON(categories.levels, categories.pooled);
  if (!categories.variants.empty()) json["variants"] = categories.variants;
  return json;
}

void describe_labels(const features::TargetEncoding& targets, Json& metadata) {
  for (const features::Label& label : targets.classes) {
    metadata["classes"].push_back(typed(label));
    metadata["labels"].push_back(label.text);
  }
  for (const auto& [no, yes] : targets.answers)
    metadata["answers"].push_back(Json::array({no, yes}));
}

Json to_json(const Score& score) {
  if (!score.accuracy) return RANKSTREAM_JSON(score.rows, score.rmse, score.mae, score.r2);
  return RANKSTREAM_JSON(score.rows, score.accuracy, score.confusion, score.log_loss, score.auc,
                         score.f1);
}

void MetadataReader::require(bool holds, std::string_view what) const {
  if (!holds)
    refuse("{}: {} in its metadata do not fit its tensors. Copy or make the file again.", source_,
           what);
}

features::Schema MetadataReader::read_columns(const Json& columns) const {
  features::Schema schema{.named = columns.at("named").get<bool>()};
  const auto names = columns.at("names").get<std::vector<std::string>>();
  for (std::size_t j = 0; j < names.size(); ++j) {
    schema.fields.push_back({names[j], word<Kind>(columns.at("kinds").at(j))});
  }
  std::vector<bool> used(names.size());
  const auto take = [&](const Json& list, std::vector<std::size_t>& positions) {
    for (const Json& entry : list) {
      const std::size_t position = io::count_from(entry);
      require(position < used.size() && !used[position], "the columns");
      used[position] = true;
      positions.push_back(position);
    }
  };
  for (const Json& place : columns.value("places", Json::array())) {
    schema.places.push_back(io::count_from(place));
    require(schema.places.back() <= io::max_sparse_columns, "the columns");
  }
  require(
      schema.places.empty() ||
          (schema.places.size() == names.size() &&
           std::ranges::adjacent_find(schema.places, std::greater_equal()) == schema.places.end()),
      "the columns");
  take(columns.at("inputs"), schema.inputs);
  take(columns.at("targets"), schema.targets);
  columns.at("target_names").get_to(schema.target_names);
  schema.target_kind = word<Kind>(columns.at("target_kind"));
  if (columns.contains("missing")) columns["missing"].get_to(schema.spelling.missing.emplace());
  if (columns.contains("decimal")) schema.spelling.decimal = columns["decimal"] == "," ? ',' : '.';
  if (columns.contains("date_order"))
    schema.spelling.date_order = word<DateOrder>(columns["date_order"]);
  if (columns.contains("index_base"))
    schema.spelling.index_base = columns["index_base"] == 0 ? 0 : 1;
  schema.numbered = columns.value("numbered", false);
  schema.first_filled = columns.value("first_filled", 0.0);
  read_bounds(columns, schema);
  return schema;
}

void MetadataReader::read_bounds(const Json& columns, features::Schema& schema) const {
  for (const Json& lowest : columns.value("lowest", Json::array()))
    schema.extents.push_back({lowest, columns.at("highest").at(schema.extents.size())});
  require(schema.extents.empty() || schema.extents.size() == schema.inputs.size(), "the extents");
  for (const Json& fence : columns.value("fences", Json::array())) {
    const std::size_t input = io::count_from(fence.at("input"));
    require(input < schema.extents.size() &&
                schema.fields[schema.inputs[input]].kind != Kind::text &&
                (schema.fences.empty() || schema.fences.back().column < input),
            "the fences");
    schema.fences.push_back({input, fence.at("low"), fence.at("high")});
  }
}

features::Categories MetadataReader::read_levels(const Json& column) {
  return {column.at("levels").get<std::vector<std::string>>(), column.at("pooled").get<bool>(),
          column.value("variants", std::vector<std::string>())};
}

void MetadataReader::read_labels(const Json& metadata, features::Schema& schema,
                                 features::TargetEncoding& targets) {
  if (targets.task != Task::classify && metadata.contains("answers")) {
    targets.task = Task::multilabel;
    metadata["answers"].get_to(targets.answers);
  }
  if (targets.task != Task::classify || !metadata.contains("classes")) return;
  targets.classes.clear();
  for (const Json& value : metadata["classes"]) {
    features::Label label;
    if (value.is_number()) label.number = value.get<double>();
    if (metadata.contains("labels")) {
      metadata["labels"].at(targets.classes.size()).get_to(label.text);
    } else {
      label.text = value.is_number() ? value.dump() : value.get<std::string>();
    }
    if (!label.number) schema.target_kind = Kind::text;
    targets.classes.push_back(std::move(label));
  }
}

void MetadataReader::check_targets(const features::Schema& schema,
                                   const features::TargetEncoding& targets,
                                   std::size_t outputs) const {
  require(targets.outputs() == outputs && targets.factor.size() == targets.offset.size() &&
              std::ranges::count(targets.factor, 0.0) == 0 &&
              targets.answers.size() == (targets.task == Task::multilabel ? outputs : 0) &&
              schema.target_names.size() == (targets.task == Task::classify ? 1 : outputs) &&
              (schema.targets.empty() || schema.targets.size() == schema.target_names.size()),
          "the targets");
}

}  // namespace rankstream::model
