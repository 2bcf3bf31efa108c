#include "encode/encoder_file.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <tuple>
#include <utility>

#include "encode/bins_file.h"

namespace rankstream::encode {
namespace {

using io::Json;

class EncoderReader {
 public:
  EncoderReader(const spec::DataSpec& spec, const io::FileReader& file)
      : spec_(spec), file_(file) {}

  // The constants are saved for each feature, which is how other programs need them.
  Encoder read_plain(const Json& json) && {
    encoder_ = {.plain = true, .scale = file_.word<Scale>(json.at("scale"))};
    const Json& categories = json.at("categories");
    for (std::size_t i = 0; i < spec_.inputs.size(); ++i) {
      if (spec_.input(i).kind != table::Kind::text) {
        encoder_.numbers.push_back({i});
        continue;
      }
      CategoryCode& code = encoder_.categories.emplace_back(
          read_levels(i, categories.at(encoder_.categories.size())));
      code.indicators = code.levels.size();
      file_.require(code.width() > 0, "the categories");
    }
    const std::vector<std::size_t> flagged = file_.positions(json, "flagged", spec_.inputs.size());
    for (NumberCode& code : encoder_.numbers)
      code.gaps = std::ranges::count(flagged, code.input) > 0;
    PlainLayout layout(encoder_);
    file_.require(layout.flagged == flagged && categories.size() == encoder_.categories.size(),
                  "the columns");
    for (const auto& [key, values] : {std::pair{"fill", &layout.fill},
                                      {"offset", &layout.offset},
                                      {"factor", &layout.factor}}) {
      file_.require(json.at(key).size() == values->size(), "the scaling constants");
      json[key].get_to(*values);
    }
    for (NumberCode& code : encoder_.numbers) {
      const std::size_t j = layout.firsts[code.input];
      std::tie(code.fill, code.center, code.factor) =
          std::tuple(layout.fill[j], layout.offset[j], layout.factor[j]);
    }
    for (CategoryCode& code : encoder_.categories) {
      for (std::size_t k = 0; k < code.levels.size(); ++k)
        code.gap_level = layout.fill[layout.firsts[code.input] + k] == 1 ? k : code.gap_level;
    }
    return std::move(encoder_);
  }

  Encoder read_rich(const Json& json) && {
    encoder_.statistics_width = io::count_from(json.at("statistics_width"));
    const Json& numbers = json.at("numbers");
    for (std::size_t j = 0; !numbers.empty() && j < numbers.at("input").size(); ++j) {
      const auto at = [&](const char* key) -> const Json& { return numbers.at(key).at(j); };
      encoder_.numbers.push_back({input(at("input"), false), file_.word<Part>(at("part")),
                                  at("center"), at("factor"), at("lowest"), at("highest"),
                                  at("knots").get<std::vector<double>>(), at("gaps")});
      encoder_.numbers.back().direction =
          spec_.direction(spec_.inputs[encoder_.numbers.back().input]);
      const std::vector<double>& knots = encoder_.numbers.back().knots;
      file_.require(knots.size() != 1 &&
                        std::ranges::adjacent_find(knots, std::greater_equal()) == knots.end() &&
                        (knots.empty() || std::isfinite(knots.back() - knots.front())),
                    "the knots");
    }
    for (const Json& code : json.at("categories")) read_category(code);
    for (const Json& position : json.at("words")) {
      const std::string name = fmt::format("words.{}.", encoder_.words.size());
      WordCode& code = encoder_.words.emplace_back(
          WordCode{input(position, true), file_.take(name + "buckets", {absent})});
      code.weights = file_.take(name + "weights", {code.buckets.size()});
      code.grams =
          json.contains("grams") && json["grams"].at(encoder_.words.size() - 1).get<bool>();
    }
    const Json& sparse = json.at("sparse");
    for (const float factor : file_.take("sparse_factors", {sparse.size()}))
      encoder_.sparse.push_back({input(sparse.at(encoder_.sparse.size()), false), factor});
    json.at("variances").get_to(encoder_.variances);
    file_.require(encoder_.variances.size() <= encoder_.numbers.size(), "the directions");
    if (!encoder_.variances.empty())
      encoder_.basis =
          file_.take_matrix("basis", encoder_.numbers.size(), encoder_.variances.size());
    if (json.contains("imputer")) encoder_.imputer = Imputer::read(json["imputer"], spec_, file_);
    if (json.contains("bins"))
      encoder_.binning = read_binning(json["bins"], spec_, encoder_, file_);
    return std::move(encoder_);
  }

 private:
  [[nodiscard]] std::size_t input(const Json& position, bool text) const {
    const std::size_t i = io::count_from(position);
    file_.require(i < spec_.inputs.size() && (spec_.input(i).kind == table::Kind::text) == text,
                  "the encodings");
    return i;
  }

  static CategoryCode read_levels(std::size_t input, const Json& json) {
    CategoryCode code{.input = input, .levels = json.at("levels").get<std::vector<std::string>>()};
    RANKSTREAM_FROM_JSON(json, code.variants, code.pooled);
    return code;
  }

  void read_category(const Json& json) {
    CategoryCode code = read_levels(input(json.at("input"), json.at("keys").empty()), json);
    RANKSTREAM_FROM_JSON(json, code.keys, code.float_keys, code.gaps, code.pruned,
                         code.has_statistics);
    code.part = file_.word<Part>(json.at("part"));
    code.indicators = io::count_from(json.at("indicators"));
    if (json.contains("gap_level")) code.gap_level = io::count_from(json["gap_level"]);
    file_.require(code.indicators <= code.listed() &&
                      (code.gap_level == absent || code.gap_level < code.listed()) &&
                      std::ranges::is_sorted(code.keys) &&
                      (code.keys.empty() || code.levels.empty()),
                  "the categories");
    if (code.has_statistics) {
      file_.require(encoder_.statistics_width != absent, "the categories");
      code.statistics = file_.take_matrix(fmt::format("statistics.{}", encoder_.categories.size()),
                                          code.listed() + 2, encoder_.statistics_width);
    }
    encoder_.categories.push_back(std::move(code));
  }

  const spec::DataSpec& spec_;
  const io::FileReader& file_;
  Encoder encoder_;
};

}  // namespace

Json describe(const Encoder& encoder) {
  Json json{{"categories", Json::array()}};
  for (const CategoryCode& code : encoder.categories) {
    Json& own = json["categories"].emplace_back(RANKSTREAM_JSON(code.levels, code.pooled));
    if (!code.variants.empty()) own["variants"] = code.variants;
    if (encoder.plain) continue;
    own.update(RANKSTREAM_JSON(code.input, code.part, code.keys, code.indicators, code.gaps,
                               code.has_statistics));
    if (code.pruned) own["pruned"] = true;
    if (code.float_keys) own["float_keys"] = true;
    if (code.gap_level != absent) own["gap_level"] = code.gap_level;
  }
  if (encoder.plain) {
    const PlainLayout layout(encoder);
    json.update(RANKSTREAM_JSON(encoder.scale, layout.fill, layout.offset, layout.factor));
    if (!layout.flagged.empty()) json["flagged"] = layout.flagged;
    return json;
  }
  json.update(RANKSTREAM_JSON(encoder.statistics_width, encoder.variances));
  for (const char* key : {"words", "sparse"}) json[key] = Json::array();
  Json& numbers = json["numbers"] = Json::array();
  for (const NumberCode& code : encoder.numbers)
    numbers.push_back(RANKSTREAM_JSON(code.input, code.part, code.center, code.factor, code.lowest,
                                      code.highest, code.knots, code.gaps));
  numbers = io::by_keys(numbers);
  for (const WordCode& code : encoder.words) {
    json["words"].push_back(code.input);
    json["grams"].push_back(code.grams);
  }
  for (const SparseCode& code : encoder.sparse) json["sparse"].push_back(code.input);
  if (!encoder.binning.codes.empty()) json["bins"] = describe(encoder.binning);
  if (!encoder.imputer.columns.empty()) json["imputer"] = encoder.imputer.describe();
  return json;
}

void add_tensors(const Encoder& encoder, io::TensorFile& file) {
  if (encoder.plain) return;
  if (!encoder.binning.codes.empty()) add_tensors(encoder.binning, file);
  encoder.imputer.add_tensors(file);
  if (!encoder.basis.empty()) file.tensors["basis"] = io::stored(encoder.basis);
  std::vector<float> factors(encoder.sparse.size());
  std::ranges::transform(encoder.sparse, factors.begin(), &SparseCode::factor);
  file.tensors["sparse_factors"] = io::stored(factors);
  for (std::size_t c = 0; c < encoder.categories.size(); ++c) {
    if (encoder.categories[c].has_statistics)
      io::add_narrowly(fmt::format("statistics.{}", c), encoder.categories[c].statistics, file);
  }
  for (std::size_t k = 0; k < encoder.words.size(); ++k) {
    file.tensors[fmt::format("words.{}.buckets", k)] = io::stored(encoder.words[k].buckets);
    file.tensors[fmt::format("words.{}.weights", k)] = io::stored(encoder.words[k].weights);
  }
}

Encoder read_encoder(const Json& json, bool plain, const spec::DataSpec& spec,
                     const io::FileReader& file) {
  return plain ? EncoderReader(spec, file).read_plain(json)
               : EncoderReader(spec, file).read_rich(json);
}

}  // namespace rankstream::encode
