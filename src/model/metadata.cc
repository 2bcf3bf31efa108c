#include "model/model_file.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "core/names.h"
#include "io/envelope.h"
#include "io/limits.h"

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
  return columns;
}

Json describe_preprocessing(const features::Preprocessing& preprocessing) {
  const features::InputEncoding& inputs = preprocessing.inputs;
  Json categories = Json::array();
  for (const features::Categories& column : inputs.categories) {
    categories.push_back({{"levels", column.levels}, {"pooled", column.pooled}});
  }
  io::Json json = RANKSTREAM_JSON(inputs.scale, inputs.fill, inputs.offset, inputs.factor);
  // The constants say all that prediction needs, so a reader that knows no "sparse" can use them.
  if (inputs.scale == Scale::sparse) json.update({{"scale", "shared"}, {"sparse", true}});
  json.update({{"categories", categories},
               {"target_offset", preprocessing.targets.offset},
               {"target_factor", preprocessing.targets.factor}});
  return json;
}

class DescriptionReader {
 public:
  explicit DescriptionReader(Network::Contents& network)
      : network_(network), plan_(network.preprocessing) {}

  void read(const Json& metadata) {
    std::vector<Layer>& layers = network_.layers;
    const Json& activations = metadata.at("activations");
    require(activations.is_array() && activations.size() == layers.size(), "the activations");
    for (std::size_t i = 0; i < layers.size(); ++i) {
      layers[i].activation = word<Activation>(activations[i]);
    }
    const bool softmax = layers.back().activation == Activation::softmax;
    plan_ = features::no_preprocessing(layers[0].inputs, layers.back().outputs,
                                       softmax ? Task::classify : Task::regress);
    if (metadata.contains("columns")) read_columns(metadata["columns"]);
    if (metadata.contains("preprocessing")) read_preprocessing(metadata["preprocessing"]);
    if (softmax && metadata.contains("classes")) read_classes(metadata);
    if (metadata.contains("report")) network_.report = metadata["report"].dump();
    check_sizes();
    for (const Json& variable : metadata.value("domain", Json::array())) {
      network_.domain.push_back({variable.at("name"), variable.at("lower"), variable.at("upper")});
      require(network_.domain.back().lower < network_.domain.back().upper, "the domain's bounds");
    }
    require(network_.domain.empty() ||
                (network_.domain.size() == layers[0].inputs && plan_.inputs.categories.empty()),
            "the domain's variables");
  }

 private:
  void require(bool holds, std::string_view what) const {
    if (!holds) {
      refuse("{}: {} in its metadata do not fit its tensors. Copy or make the file again.",
             network_.source, what);
    }
  }

  template <class Enum>
  [[nodiscard]] Enum word(const Json& name) const {
    return io::word_from<Enum>(name, network_.source);
  }

  void read_columns(const Json& columns) {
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
        schema.places.empty() || (schema.places.size() == names.size() &&
                                  std::ranges::adjacent_find(schema.places, std::greater_equal()) ==
                                      schema.places.end()),
        "the columns");
    take(columns.at("inputs"), schema.inputs);
    take(columns.at("targets"), schema.targets);
    columns.at("target_names").get_to(schema.target_names);
    schema.target_kind = word<Kind>(columns.at("target_kind"));
    if (columns.contains("missing")) columns["missing"].get_to(schema.spelling.missing.emplace());
    if (columns.contains("decimal"))
      schema.spelling.decimal = columns["decimal"] == "," ? ',' : '.';
    if (columns.contains("date_order"))
      schema.spelling.date_order = word<DateOrder>(columns["date_order"]);
    plan_.schema = std::move(schema);
  }

  void read_preprocessing(const Json& preprocessing) {
    features::InputEncoding& inputs = plan_.inputs;
    inputs.scale = word<Scale>(preprocessing.at("scale"));
    if (preprocessing.value("sparse", false)) inputs.scale = Scale::sparse;
    for (const Json& column : preprocessing.at("categories")) {
      inputs.categories.push_back(
          {column.at("levels").get<std::vector<std::string>>(), column.at("pooled").get<bool>()});
    }
    preprocessing.at("fill").get_to(inputs.fill);
    preprocessing.at("offset").get_to(inputs.offset);
    preprocessing.at("factor").get_to(inputs.factor);
    preprocessing.at("target_offset").get_to(plan_.targets.offset);
    preprocessing.at("target_factor").get_to(plan_.targets.factor);
  }

  void read_classes(const Json& metadata) {
    plan_.targets.classes.clear();
    for (const Json& value : metadata["classes"]) {
      features::Label label;
      if (value.is_number()) label.number = value.get<double>();
      if (metadata.contains("labels")) {
        metadata["labels"].at(plan_.targets.classes.size()).get_to(label.text);
      } else {
        label.text = value.is_number() ? value.dump() : value.get<std::string>();
      }
      if (!label.number) plan_.schema.target_kind = Kind::text;
      plan_.targets.classes.push_back(std::move(label));
    }
  }

  void check_sizes() const {
    const features::Schema& schema = plan_.schema;
    const features::InputEncoding& inputs = plan_.inputs;
    const auto texts = static_cast<std::size_t>(std::ranges::count_if(
        schema.inputs, [&](std::size_t j) { return schema.fields[j].kind == Kind::text; }));
    std::size_t features = schema.inputs.size() - texts;
    for (const features::Categories& column : inputs.categories) {
      require(column.width() > 0, "the categories");
      features += column.width();
    }
    require(texts == inputs.categories.size() && features == network_.layers[0].inputs,
            "the columns");
    require(inputs.fill.size() == features && inputs.offset.size() == features &&
                inputs.factor.size() == features,
            "the scaling constants");
    const features::TargetEncoding& targets = plan_.targets;
    const std::size_t outputs = network_.layers.back().outputs;
    require(targets.outputs() == outputs && targets.factor.size() == targets.offset.size() &&
                std::ranges::count(targets.factor, 0.0) == 0 &&
                schema.target_names.size() == (targets.task == Task::classify ? 1 : outputs) &&
                (schema.targets.empty() || schema.targets.size() == schema.target_names.size()),
            "the targets");
  }

  Network::Contents& network_;
  features::Preprocessing& plan_;
};

}  // namespace

Json describe(const Network::Contents& network) {
  const features::Preprocessing& preprocessing = network.preprocessing;
  Json metadata{{"format", io::current_format},
                {"kind", "network"},
                {"task", name_of(preprocessing.targets.task)},
                {"columns", describe_columns(preprocessing.schema)},
                {"preprocessing", describe_preprocessing(preprocessing)}};
  for (const Layer& layer : network.layers) {
    metadata["activations"].push_back(name_of(layer.activation));
  }
  for (const features::Label& label : preprocessing.targets.classes) {
    metadata["classes"].push_back(typed(label));
    metadata["labels"].push_back(label.text);
  }
  for (const auto& [name, lower, upper] : network.domain) {
    metadata["domain"].push_back({{"name", name}, {"lower", lower}, {"upper", upper}});
  }
  if (!network.report.empty()) metadata["report"] = Json::parse(network.report);
  return metadata;
}

void apply_description(const Json& metadata, Network::Contents& network) {
  DescriptionReader(network).read(metadata);
}

Json to_json(const Score& score) {
  if (score.accuracy) {
    return {{"rows", score.rows}, {"accuracy", *score.accuracy}, {"confusion", score.confusion}};
  }
  return {{"rows", score.rows}, {"rmse", io::json_of(score.rmse)}, {"r2", io::json_of(score.r2)}};
}

}  // namespace rankstream::model
