#include "model/model_file.h"

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include "encode/encoder_file.h"
#include "io/atomic_file.h"
#include "migrate/migrate.h"
#include "model/trees.h"
#include "spec/spec_file.h"

namespace rankstream::model {
namespace {

using io::Json;

std::vector<Layer> take_layers(io::TensorFile& file, std::string_view source) {
  std::vector<Layer> layers;
  while (auto weight = file.tensors.extract(tensor_name(layers.size(), "weight"))) {
    auto bias = file.tensors.extract(tensor_name(layers.size(), "bias"));
    if (!bias || weight.mapped().shape.size() != 2 || bias.mapped().shape.size() != 1) {
      refuse("{}: {} must be a matrix, with a vector {} beside it. Save the tensors so.", source,
             weight.key(), tensor_name(layers.size(), "bias"));
    }
    layers.push_back({weight.mapped().shape[1], weight.mapped().shape[0],
                      weight.mapped().take<double>(), bias.mapped().take<double>()});
  }
  if (!file.tensors.empty()) {
    refuse(
        "{}: has a tensor {} that is no part of a network. Name them layers.0.weight, "
        "layers.0.bias, layers.1.weight and so on.",
        source, in_quotes(file.tensors.begin()->first));
  }
  check_layers(layers, source);
  return layers;
}

// PyTorch names a layer by its place in nn.Sequential, such as "net.2", or by an attribute such as
// "fc1". Only a number that alone tells the layers apart gives their order.
void number_layers(io::TensorFile& file, std::string_view source) {
  std::map<std::size_t, std::string> layers;
  std::string pattern;
  for (const auto& [name, tensor] : file.tensors) {
    std::string_view stem = name;
    if (!take_suffix(stem, "weight")) continue;
    if (tensor.shape.size() != 2) {
      refuse(
          "{}: its tensor {} is no matrix, so the model has more than linear layers and "
          "activations. Fold any normalisation into the linear layers.",
          source, in_quotes(name));
    }
    const std::size_t end = stem.find_last_of("0123456789") + 1;
    const std::size_t start = end == 0 ? 0 : stem.find_last_not_of("0123456789", end - 1) + 1;
    std::string_view digits = stem.substr(start, end - start);
    const std::string own = fmt::format("{}#{}", stem.substr(0, start), stem.substr(end));
    if (layers.empty()) pattern = own;
    if (own != pattern || !layers.emplace(take_count(digits).value_or(0), stem).second) {
      refuse(
          "{}: the names {} and {} do not say which layer comes first. Number the layers, as "
          "nn.Sequential does.",
          source, in_quotes(layers.begin()->second + "weight"), in_quotes(name));
    }
  }
  decltype(file.tensors) renamed;
  for (std::size_t i = 0; const auto& [number, stem] : layers) {
    const std::size_t outputs = file.tensors.at(stem + "weight").shape[0];
    renamed[tensor_name(i, "weight")] = std::move(file.tensors.extract(stem + "weight").mapped());
    auto bias = file.tensors.extract(stem + "bias");
    const bool sized = !renamed[tensor_name(i, "weight")].bytes().empty();
    renamed[tensor_name(i++, "bias")] =
        bias ? std::move(bias.mapped())
             : io::StoredTensor{{outputs}, std::vector<float>(sized ? outputs : 0)};
  }
  if (!file.tensors.empty()) {
    refuse(
        "{}: has a tensor {} that is no part of a network. Name them layers.0.weight, "
        "layers.0.bias and so on, or "
        "as nn.Sequential does.",
        source, in_quotes(file.tensors.begin()->first));
  }
  file.tensors = std::move(renamed);
}

Precision precision_of(const io::TensorFile& file) {
  const bool wide = std::ranges::any_of(
      file.tensors, [](const auto& entry) { return entry.second.values.index() > 0; });
  return wide ? Precision::float64 : Precision::float32;
}

// Only `activations` must be there, so that other programs can write such a file.
Model read_network(const Json& metadata, const io::FileReader& file) {
  const Precision precision = precision_of(file.file);
  std::vector<Layer> layers = take_layers(file.file, file.source);
  const Json& activations = metadata.at("activations");
  file.require(activations.is_array() && activations.size() == layers.size(), "the activations");
  for (std::size_t i = 0; i < layers.size(); ++i)
    layers[i].activation = file.word<Activation>(activations[i]);
  const std::size_t features = layers[0].inputs;
  const Activation last = layers.back().activation;
  Model model{
      .spec = spec::numeric_spec(features, layers.back().outputs,
                                 last == Activation::softmax ? Task::classify : Task::regress),
      .source = file.source};
  const bool encoded = metadata.contains("preprocessing");
  spec::read_spec(metadata, encoded ? metadata["preprocessing"] : metadata, file, model.spec);
  model.encoder = encoded ? encode::read_encoder(metadata["preprocessing"], true, model.spec, file)
                          : encode::identity_encoder(model.spec.inputs.size());
  const encode::PlainLayout layout(model.encoder);
  file.require(
      layout.features() == features &&
          (encoded || std::ranges::count(model.spec.fields, table::Kind::text,
                                         &spec::Field::kind) <= std::ssize(model.spec.targets)),
      "the columns");
  file.require(model.spec.target.loss.kind == LossKind::squared && model.spec.exposure == absent,
               "the targets");
  file.require(model.objective().is_quadratic() || model.objective().link() == last, "the labels");
  for (const std::size_t feature : layout.firsts) model.spec.means.push_back(layout.fill[feature]);
  for (const Json& variable : metadata.value("domain", Json::array())) {
    model.domain.push_back({variable.at("name"), variable.at("lower"), variable.at("upper")});
    file.require(model.domain.back().lower < model.domain.back().upper, "the domain's bounds");
  }
  file.require(model.domain.empty() || (model.domain.size() == features && model.is_affine()),
               "the domain's variables");
  model.members = {
      {std::make_shared<const Net>(std::move(layers), precision, model.objective().link())}};
  return model;
}

bool is_lone_network(const Model& model) {
  if (model.members.size() != 1 || model.members[0].weight != 1) return false;
  const encode::Encoding& own = model.members[0].predictor->encoding;
  return own == encode::Encoding{.bins = own.bins,
                                 .statistics = true,
                                 .sparse = model.encoder.sparse_features() > 0} &&
         own.bins > 0;
}

Model read_ensemble(const Json& metadata, const io::FileReader& file) {
  Model model{.bias = metadata.at("bias").get<std::vector<double>>(), .source = file.source};
  file.require(!model.bias.empty() && metadata.contains("columns") && metadata.contains("report"),
               "the columns");
  model.spec = spec::numeric_spec(
      0, model.bias.size(),
      file.word<Task>(metadata.at("task")) == Task::classify ? Task::classify : Task::regress);
  spec::read_spec(metadata, metadata, file, model.spec);
  if (file.file.tensors.contains("means")) {
    const std::vector<float> means = file.take("means", {model.spec.inputs.size()});
    model.spec.means.assign(means.begin(), means.end());
  }
  model.encoder = encode::read_encoder(metadata.at("encoder"), false, model.spec, file);
  for (const Json& member : metadata.at("members")) {
    const std::string prefix = fmt::format("members.{}.", model.members.size());
    Member& own = model.members.emplace_back(Member{.weight = member.at("weight")});
    if (member.contains("trees")) {
      own.predictor = Trees::read(member, prefix, model.outputs(), file,
                                  std::bind_front(is_split_of, std::cref(model.encoder.binning)));
    } else {
      own.predictor = Net::read(member, prefix, model.encoder, model.outputs(), file);
    }
  }
  if (metadata.contains("coverage"))
    model.coverage = Coverage::read(metadata["coverage"], model.spec, model.encoder, file);
  if (metadata.contains("background"))
    model.background = Background::read(metadata["background"], model.spec, model.encoder, file);
  model.compressed = metadata.value("compressed", false);
  file.require(file.file.tensors.empty() && (!model.compressed || is_lone_network(model)),
               "the members");
  return model;
}

}  // namespace

std::shared_ptr<const Model> from_file(io::TensorFile file, const std::string& source,
                                       std::string_view kind) {
  if (file.metadata.empty() && !file.altered && kind != "ensemble") {
    const Precision precision = precision_of(file);
    number_layers(file, source);
    Model model = plain_network(take_layers(file, source), precision, source);
    model.bare = true;
    return std::make_shared<const Model>(std::move(model));
  }
  return io::reading_metadata(source, [&] {
    Json metadata = io::open_envelope(file, kind, source);
    const bool ensemble = metadata["kind"] == "ensemble";
    if (!ensemble && metadata["kind"] != "network") io::open_envelope(file, "network", source);
    migrate::upgrade_model(metadata);
    Model model = (ensemble ? read_ensemble : read_network)(metadata, {file, source});
    if (metadata.contains("report")) model.report = metadata["report"].dump();
    return std::make_shared<const Model>(std::move(model));
  });
}

std::shared_ptr<const Model> load(const std::filesystem::path& path, std::string_view kind) {
  return from_file(io::read_safetensors(path), io::source_name(path), kind);
}

Json describe(const Model& model) {
  Json metadata{{"format", io::current_format},
                {"kind", model.is_network() ? "network" : "ensemble"}};
  Json& encoder = metadata[model.is_network() ? "preprocessing" : "encoder"] =
      encode::describe(model.encoder);
  spec::describe(model.spec, metadata, model.is_network() ? encoder : metadata);
  if (!model.report.empty()) metadata["report"] = Json::parse(model.report);
  for (const auto& [name, lower, upper] : model.domain)
    metadata["domain"].push_back({{"name", name}, {"lower", lower}, {"upper", upper}});
  if (model.is_network()) {
    metadata.update(model.members[0].predictor->describe());
    return metadata;
  }
  metadata.update({{"bias", model.bias}, {"members", Json::array()}});
  if (model.compressed) metadata["compressed"] = true;
  if (model.coverage.rows > 0) metadata["coverage"] = model.coverage.describe();
  if (model.background.cells.rows > 0) metadata["background"] = model.background.describe();
  for (const auto& [predictor, weight] : model.members) {
    const encode::Encoding& encoding = predictor->encoding;
    Json& own = metadata["members"].emplace_back(predictor->describe());
    own["weight"] = weight;
    if (!encoding.binned)
      own.update(RANKSTREAM_JSON(encoding.bins, encoding.clipped, encoding.rank, encoding.whitening,
                                 encoding.statistics, encoding.sparse));
    if (encoding.alone) own["alone"] = true;
  }
  return metadata;
}

io::TensorFile to_file(const Model& model) {
  io::TensorFile file{.metadata = model.bare ? "" : describe(model).dump()};
  encode::add_tensors(model.encoder, file);
  model.coverage.add_tensors(file);
  const std::vector<double>& means = model.spec.means;
  if (!model.is_network() && !means.empty())
    file.tensors["means"] = io::stored(std::vector<float>(means.begin(), means.end()));
  for (std::size_t m = 0; m < model.members.size(); ++m)
    model.members[m].predictor->add_tensors(model.is_network() ? "" : fmt::format("members.{}.", m),
                                            file);
  return file;
}

std::size_t saved_bytes(const Model& model) {
  return io::format_safetensors(to_file(model)).size();
}

void save(const Model& model, const std::filesystem::path& path) {
  io::write_file(path, io::format_safetensors(to_file(model)));
}

}  // namespace rankstream::model
