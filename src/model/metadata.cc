#include "model/model_file.h"

#include <algorithm>

#include "core/names.h"
#include "io/envelope.h"
#include "model/shared_metadata.h"

namespace rankstream::model {
namespace {

using features::Kind;
using io::Json;

Json describe_preprocessing(const features::Preprocessing& preprocessing) {
  const features::InputEncoding& inputs = preprocessing.inputs;
  Json categories = Json::array();
  for (const features::Categories& column : inputs.categories) {
    categories.push_back(describe_levels(column));
  }
  io::Json json = RANKSTREAM_JSON(inputs.scale, inputs.fill, inputs.offset, inputs.factor);
  // The constants say all that prediction needs, so a reader that knows no "sparse" can use them.
  if (inputs.scale == Scale::sparse) json.update({{"scale", "shared"}, {"sparse", true}});
  if (!inputs.flagged.empty()) json["flagged"] = inputs.flagged;
  json.update({{"categories", categories},
               {"target_offset", preprocessing.targets.offset},
               {"target_factor", preprocessing.targets.factor}});
  return json;
}

class DescriptionReader : MetadataReader {
 public:
  explicit DescriptionReader(Network::Contents& network)
      : MetadataReader(network.source), network_(network), plan_(network.preprocessing) {}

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
    if (metadata.contains("columns")) plan_.schema = read_columns(metadata["columns"]);
    if (metadata.contains("preprocessing")) read_preprocessing(metadata["preprocessing"]);
    read_labels(metadata, plan_.schema, plan_.targets);
    require(
        plan_.targets.task != Task::multilabel || layers.back().activation == Activation::sigmoid,
        "the labels");
    if (metadata.contains("report")) network_.report = metadata["report"].dump();
    check_sizes();
    plan_.find_means();
    for (const Json& variable : metadata.value("domain", Json::array())) {
      network_.domain.push_back({variable.at("name"), variable.at("lower"), variable.at("upper")});
      require(network_.domain.back().lower < network_.domain.back().upper, "the domain's bounds");
    }
    require(network_.domain.empty() ||
                (network_.domain.size() == layers[0].inputs && plan_.is_affine()),
            "the domain's variables");
  }

 private:
  void read_preprocessing(const Json& preprocessing) {
    features::InputEncoding& inputs = plan_.inputs;
    inputs.scale = word<Scale>(preprocessing.at("scale"));
    if (preprocessing.value("sparse", false)) inputs.scale = Scale::sparse;
    for (const Json& column : preprocessing.at("categories"))
      inputs.categories.push_back(read_levels(column));
    for (const Json& entry : preprocessing.value("flagged", Json::array())) {
      const std::size_t input = inputs.flagged.emplace_back(io::count_from(entry));
      const features::Schema& schema = plan_.schema;
      require(
          input < schema.inputs.size() && schema.fields[schema.inputs[input]].kind != Kind::text,
          "the gaps' indicators");
    }
    preprocessing.at("fill").get_to(inputs.fill);
    preprocessing.at("offset").get_to(inputs.offset);
    preprocessing.at("factor").get_to(inputs.factor);
    preprocessing.at("target_offset").get_to(plan_.targets.offset);
    preprocessing.at("target_factor").get_to(plan_.targets.factor);
  }

  void check_sizes() const {
    const features::Schema& schema = plan_.schema;
    const features::InputEncoding& inputs = plan_.inputs;
    const auto texts = static_cast<std::size_t>(std::ranges::count_if(
        schema.inputs, [&](std::size_t j) { return schema.fields[j].kind == Kind::text; }));
    std::size_t features = schema.inputs.size() - texts + inputs.flagged.size();
    for (const features::Categories& column : inputs.categories) {
      require(column.width() > 0, "the categories");
      features += column.width();
    }
    require(texts == inputs.categories.size() && features == network_.layers[0].inputs,
            "the columns");
    require(inputs.fill.size() == features && inputs.offset.size() == features &&
                inputs.factor.size() == features,
            "the scaling constants");
    check_targets(schema, plan_.targets, network_.layers.back().outputs);
  }

  Network::Contents& network_;
  features::Preprocessing& plan_;
};

}  // namespace

Json describe(const Network::Contents& network) {
  const features::Preprocessing& preprocessing = network.preprocessing;
  const bool guarded = preprocessing.is_guarded();
  Json metadata{{"format", guarded ? io::current_format : io::first_format},
                {"kind", "network"},
                {"task", name_of(preprocessing.targets.task)},
                {"columns", describe_columns(preprocessing.schema)},
                {"preprocessing", describe_preprocessing(preprocessing)}};
  for (const Layer& layer : network.layers) {
    metadata["activations"].push_back(name_of(layer.activation));
  }
  describe_labels(preprocessing.targets, metadata);
  for (const auto& [name, lower, upper] : network.domain) {
    metadata["domain"].push_back({{"name", name}, {"lower", lower}, {"upper", upper}});
  }
  if (!network.report.empty()) metadata["report"] = Json::parse(network.report);
  return metadata;
}

void apply_description(const Json& metadata, Network::Contents& network) {
  DescriptionReader(network).read(metadata);
}

}  // namespace rankstream::model
