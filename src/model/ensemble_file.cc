#include <algorithm>
#include <cmath>

#include "io/atomic_file.h"
#include "kernels/product.h"
#include "model/ensemble.h"
#include "model/shared_metadata.h"

namespace rankstream {
namespace model {
namespace {

using encodings::Encoder;
using io::Json;

std::string member_tensor(std::size_t member, std::size_t layer, std::string_view part) {
  return fmt::format("members.{}.layers.{}.{}", member, layer, part);
}

Json describe_encoder(const Encoder& encoder) {
  Json json = RANKSTREAM_JSON(encoder.statistics_width, encoder.variances);
  for (const char* key : {"numbers", "categories", "words", "sparse"}) json[key] = Json::array();
  for (const encodings::NumberCode& code : encoder.numbers) {
    json["numbers"].push_back(RANKSTREAM_JSON(code.input, code.part, code.center, code.factor,
                                              code.lowest, code.highest, code.knots, code.gaps));
  }
  for (const encodings::CategoryCode& code : encoder.categories) {
    json["categories"].push_back(describe_levels(code.texts));
    json["categories"].back().update(RANKSTREAM_JSON(
        code.input, code.part, code.keys, code.indicators, code.gaps, code.has_statistics));
  }
  for (const encodings::WordCode& code : encoder.words) json["words"].push_back(code.input);
  for (const encodings::SparseCode& code : encoder.sparse) json["sparse"].push_back(code.input);
  return json;
}

// The kernels trust the shapes and positions here, so a file must not be able to choose them.
class EnsembleReader : MetadataReader {
 public:
  EnsembleReader(io::TensorFile& file, const std::string& source)
      : MetadataReader(source), file_(file), ensemble_{.source = source} {}

  Ensemble::Contents read(const Json& metadata) && {
    features::TargetEncoding& targets = ensemble_.targets;
    ensemble_.schema = read_columns(metadata.at("columns"));
    if (word<Task>(metadata.at("task")) == Task::classify) targets.task = Task::classify;
    metadata.at("target_offset").get_to(targets.offset);
    metadata.at("target_factor").get_to(targets.factor);
    read_labels(metadata, ensemble_.schema, targets);
    metadata.at("bias").get_to(ensemble_.bias);
    require(!ensemble_.bias.empty() && !ensemble_.schema.inputs.empty(), "the columns");
    check_targets(ensemble_.schema, targets, ensemble_.bias.size());
    if (file_.tensors.contains("means")) {
      const std::vector<float> means = take_vector("means", ensemble_.schema.inputs.size());
      ensemble_.schema.means.assign(means.begin(), means.end());
    }
    read_encoder(metadata.at("encoder"));
    for (const Json& member : metadata.at("members")) read_member(member);
    require(file_.tensors.empty(), "the members");
    ensemble_.report = metadata.at("report").dump();
    return std::move(ensemble_);
  }

 private:
  // A length of `any` matches every other.
  static constexpr std::size_t any = features::absent;

  std::vector<float> take(const std::string& name, std::vector<std::size_t>& shape) {
    auto tensor = file_.tensors.extract(name);
    require(tensor && std::ranges::equal(shape, tensor.mapped().shape,
                                         [](std::size_t wanted, std::size_t found) {
                                           return wanted == any || wanted == found;
                                         }),
            "the shapes");
    shape = tensor.mapped().shape;
    std::vector<float> values = tensor.mapped().take<float>();
    require(std::ranges::all_of(values, [](float value) { return std::isfinite(value); }),
            "the numbers");
    return values;
  }

  std::vector<float> take_vector(const std::string& name, std::size_t size) {
    std::vector<std::size_t> shape{size};
    return take(name, shape);
  }

  FloatMatrix take_matrix(const std::string& name, std::size_t rows, std::size_t columns) {
    std::vector<std::size_t> shape{rows, columns};
    const std::vector<float> values = take(name, shape);
    return FloatMatrix(ConstView{values.data(), shape[0], shape[1], shape[1]});
  }

  [[nodiscard]] std::size_t input(const Json& position, bool text) const {
    const features::Schema& schema = ensemble_.schema;
    const std::size_t input = io::count_from(position);
    require(input < schema.inputs.size() &&
                (schema.fields[schema.inputs[input]].kind == features::Kind::text) == text,
            "the encodings");
    return input;
  }

  void read_encoder(const Json& json) {
    Encoder& encoder = ensemble_.encoder;
    encoder.statistics_width = io::count_from(json.at("statistics_width"));
    for (const Json& code : json.at("numbers")) {
      encoder.numbers.push_back({input(code.at("input"), false),
                                 word<encodings::Part>(code.at("part")), code.at("center"),
                                 code.at("factor"), code.at("lowest"), code.at("highest"),
                                 code.at("knots").get<std::vector<double>>(), code.at("gaps")});
      const std::vector<double>& knots = encoder.numbers.back().knots;
      require(knots.size() != 1 &&
                  std::ranges::adjacent_find(knots, std::greater_equal()) == knots.end() &&
                  (knots.empty() || std::isfinite(knots.back() - knots.front())),
              "the knots");
    }
    for (const Json& code : json.at("categories")) read_category(code);
    for (const Json& position : json.at("words")) {
      const std::string name = fmt::format("words.{}.", encoder.words.size());
      encoder.words.push_back({input(position, true), take_vector(name + "buckets", any)});
      encoder.words.back().weights =
          take_vector(name + "weights", encoder.words.back().buckets.size());
    }
    const Json& sparse = json.at("sparse");
    for (const float factor : take_vector("sparse_factors", sparse.size()))
      encoder.sparse.push_back({input(sparse.at(encoder.sparse.size()), false), factor});
    json.at("variances").get_to(encoder.variances);
    if (!encoder.variances.empty())
      encoder.basis = take_matrix("basis", encoder.numbers.size(), encoder.variances.size());
    require(encoder.variances.size() <= encoder.numbers.size(), "the directions");
  }

  void read_category(const Json& json) {
    Encoder& encoder = ensemble_.encoder;
    encodings::CategoryCode code{.part = word<encodings::Part>(json.at("part")),
                                 .texts = read_levels(json),
                                 .keys = json.at("keys").get<std::vector<float>>(),
                                 .indicators = io::count_from(json.at("indicators")),
                                 .gaps = json.at("gaps"),
                                 .has_statistics = json.at("has_statistics")};
    code.input = input(json.at("input"), code.keys.empty());
    require(code.indicators <= code.listed() && std::ranges::is_sorted(code.keys) &&
                (code.keys.empty() || code.texts.levels.empty()),
            "the categories");
    if (code.has_statistics) {
      code.statistics = take_matrix(fmt::format("statistics.{}", encoder.categories.size()),
                                    code.listed() + 2, encoder.statistics_width);
      require(code.statistics.columns() == encoder.statistics_width, "the categories");
    }
    encoder.categories.push_back(std::move(code));
  }

  void read_member(const Json& json) {
    Member member{.encoding = {io::count_from(json.at("bins")), json.at("clipped"),
                               io::count_from(json.at("rank")), json.at("whitening"),
                               json.at("statistics"), json.at("sparse")},
                  .weight = json.at("weight")};
    require(member.encoding.rank <= ensemble_.encoder.variances.size(), "the ranks");
    std::size_t inputs = encodings::Layout(ensemble_.encoder, member.encoding).features();
    for (const Json& name : json.at("activations")) {
      const auto tensor =
          std::bind_front(member_tensor, ensemble_.members.size(), member.activations.size());
      member.activations.push_back(word<Activation>(name));
      const std::vector<float> bias = take_vector(tensor("bias"), any);
      require(!bias.empty(), "the shapes");
      const FloatMatrix weights = take_matrix(tensor("weight"), bias.size(), inputs);
      FloatMatrix& layer = member.parameters.layers.emplace_back(inputs + 1, bias.size());
      std::ranges::copy(bias, layer.view().data);
      kernels::transpose(weights, layer.view().row_range(1, inputs));
      inputs = bias.size();
    }
    require(!member.activations.empty() && inputs == ensemble_.bias.size(), "the members");
    ensemble_.members.push_back(std::move(member));
  }

  io::TensorFile& file_;
  Ensemble::Contents ensemble_;
};

}  // namespace

Json describe(const Ensemble::Contents& ensemble) {
  Json metadata{{"format", io::current_format},
                {"kind", "ensemble"},
                {"task", name_of(ensemble.targets.task)},
                {"columns", describe_columns(ensemble.schema)},
                {"target_offset", ensemble.targets.offset},
                {"target_factor", ensemble.targets.factor},
                {"encoder", describe_encoder(ensemble.encoder)},
                {"bias", ensemble.bias},
                {"members", Json::array()},
                {"report", Json::parse(ensemble.report)}};
  describe_labels(ensemble.targets, metadata);
  for (const Member& member : ensemble.members) {
    const encodings::Encoding& encoding = member.encoding;
    Json json = RANKSTREAM_JSON(member.weight, encoding.bins, encoding.clipped, encoding.rank,
                                encoding.whitening, encoding.statistics, encoding.sparse);
    for (const Activation activation : member.activations)
      json["activations"].push_back(name_of(activation));
    metadata["members"].push_back(std::move(json));
  }
  return metadata;
}

io::TensorFile to_file(const Ensemble& ensemble) {
  const Ensemble::Contents& contents = ensemble.contents();
  const Encoder& encoder = contents.encoder;
  io::TensorFile file{.metadata = ensemble.metadata()};
  const auto add_vector = [&](const std::string& name, const std::vector<float>& values) {
    file.tensors[name] = {{values.size()}, values};
  };
  const auto add_matrix = [&](const std::string& name, const FloatMatrix& matrix) {
    file.tensors[name] = {{matrix.rows(), matrix.columns()}, matrix.flat()};
  };
  if (!encoder.basis.empty()) add_matrix("basis", encoder.basis);
  std::vector<float> factors(encoder.sparse.size());
  std::ranges::transform(encoder.sparse, factors.begin(), &encodings::SparseCode::factor);
  add_vector("sparse_factors", factors);
  if (const std::vector<double>& means = contents.schema.means; !means.empty())
    add_vector("means", {means.begin(), means.end()});
  for (std::size_t c = 0; c < encoder.categories.size(); ++c) {
    if (encoder.categories[c].has_statistics)
      add_matrix(fmt::format("statistics.{}", c), encoder.categories[c].statistics);
  }
  for (std::size_t k = 0; k < encoder.words.size(); ++k) {
    add_vector(fmt::format("words.{}.buckets", k), encoder.words[k].buckets);
    add_vector(fmt::format("words.{}.weights", k), encoder.words[k].weights);
  }
  for (std::size_t m = 0; m < contents.members.size(); ++m) {
    const Parameters& parameters = contents.members[m].parameters;
    for (std::size_t i = 0; i < parameters.layers.size(); ++i) {
      const ConstView weights = parameters.weights(i);
      FloatMatrix turned(weights.columns, weights.rows);
      kernels::transpose(weights, turned);
      add_matrix(member_tensor(m, i, "weight"), turned);
      add_vector(member_tensor(m, i, "bias"),
                 {parameters.bias(i), parameters.bias(i) + weights.columns});
    }
  }
  return file;
}

Ensemble ensemble_from_file(io::TensorFile file, const std::string& source) {
  return io::reading_metadata(source, [&] {
    const Json metadata = io::open_envelope(file, "ensemble", source);
    return Ensemble(
        std::make_shared<const Ensemble::Contents>(EnsembleReader(file, source).read(metadata)));
  });
}

bool holds_ensemble(const io::TensorFile& file, const std::string& source) {
  return !file.metadata.empty() && io::reading_metadata(source, [&] {
    return io::open_envelope(file, "", source)["kind"] == "ensemble";
  });
}

}  // namespace model

Ensemble Ensemble::load(const std::filesystem::path& path) {
  return model::ensemble_from_file(io::read_safetensors(path), io::source_name(path));
}

void Ensemble::save(const std::filesystem::path& path) const {
  io::write_file(path, io::format_safetensors(model::to_file(*this)));
}

std::string Ensemble::metadata() const { return model::describe(*contents_).dump(); }

}  // namespace rankstream
