#include "model/model.h"

#include <algorithm>
#include <utility>

namespace rankstream::model {

void Model::set_layers(std::vector<Layer> layers, Precision precision) {
  for (Layer& layer : layers) {
    for (double& weight : layer.weight) weight = stored_as(precision, weight);
    for (double& value : layer.bias) value = stored_as(precision, value);
  }
  check_layers(layers, source);
  members = {{std::make_shared<const Net>(std::move(layers), precision, objective().link())}};
}

encode::Wanted Model::wanted() const {
  encode::Wanted all{false, false, false, false};
  for (const Member& member : members) all |= member.predictor->encoding.wanted();
  return all;
}

void Model::require_described() const {
  if (bare)
    refuse(
        "{}: has tensors but no rankstream metadata, so its activations are unknown. It can serve "
        "as `init` for training.",
        source);
}

spec::Purpose Model::purpose() const {
  require_described();
  spec::KnownLevels known(encoder.categories.empty() ? 0 : spec.inputs.size());
  for (const encode::CategoryCode& code : encoder.categories) {
    if (code.levels.empty() ||
        std::ranges::count(encoder.words, code.input, &encode::WordCode::input) > 0)
      continue;
    // Only a file of more distinct texts than memory holds ever asks.
    known[code.input] =
        [&code, finder = std::optional<spec::LevelFinder>()](std::string_view text) mutable {
          if (!finder) finder.emplace(code.levels);
          return finder->find(text) != absent;
        };
  }
  return {spec, true, std::move(known)};
}

Model plain_network(std::vector<Layer> layers, Precision precision, std::string source) {
  check_layers(layers, source);
  const Task task =
      layers.back().activation == Activation::softmax ? Task::classify : Task::regress;
  Model model{.spec = spec::numeric_spec(layers[0].inputs, layers.back().outputs, task),
              .encoder = encode::identity_encoder(layers[0].inputs),
              .source = std::move(source)};
  model.set_layers(std::move(layers), precision);
  return model;
}

}  // namespace rankstream::model
