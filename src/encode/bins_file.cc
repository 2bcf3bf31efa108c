#include "encode/bins_file.h"

#include <algorithm>
#include <functional>

namespace rankstream::encode {
namespace {

// The codes' edges, tables and keys each lie end to end in one tensor.
template <class T>
class Pieces {
 public:
  Pieces(const io::FileReader& file, const std::string& name)
      : file_(file), values_(file.take<T>(name, {absent})) {}

  [[nodiscard]] std::span<const T> next(std::size_t count) {
    file_.require(count <= values_.size() - used_, "the bins");
    return std::span(values_).subspan(std::exchange(used_, used_ + count), count);
  }

 private:
  const io::FileReader& file_;
  std::vector<T> values_;
  std::size_t used_ = 0;
};

bool refers_rightly(const BinCode& code, const Binning& earlier, const spec::DataSpec& spec,
                    const Encoder& encoder) {
  const auto is = [&](std::size_t j, Formula formula) {
    return j < earlier.codes.size() && earlier.codes[j].formula == formula;
  };
  switch (code.formula) {
    case Formula::number:
      return code.first < spec.inputs.size() && spec.input(code.first).kind != table::Kind::text;
    case Formula::word:
      return code.first >= encoder.sparse.size() && code.first < encoder.sparse_features();
    case Formula::category: return code.first < encoder.categories.size();
    case Formula::cross:
      return code.first < earlier.crosses.size() && !earlier.crosses[code.first].parents.empty() &&
             std::ranges::all_of(earlier.crosses[code.first].parents, [&](std::size_t parent) {
               return is(parent, Formula::number) || is(parent, Formula::category);
             });
    default: return is(code.first, Formula::number) && is(code.second, Formula::number);
  }
}

}  // namespace

io::Json describe(const Binning& binning) {
  io::Json json{{"codes", io::Json::array()}, {"crosses", io::Json::array()}};
  for (const BinCode& code : binning.codes) {
    io::Json& own = json["codes"].emplace_back();
    if (code.formula == Formula::unused) continue;
    own = RANKSTREAM_JSON(code.formula, code.first);
    if (code.formula == Formula::number) own.update(RANKSTREAM_JSON(code.part, code.offset));
    if (code.is_arithmetic()) own["second"] = code.second;
    if (!code.is_looked_up()) own.update({{"edges", code.edges.size()}, {"gap", code.gap}});
  }
  for (const CrossCode& cross : binning.crosses)
    json["crosses"].push_back({{"parents", cross.parents}, {"keys", cross.keys.size()}});
  return json;
}

void add_tensors(const Binning& binning, io::TensorFile& file) {
  std::vector<float> edges;
  std::vector<std::uint16_t> tables;
  std::vector<double> keys;
  for (const BinCode& code : binning.codes) {
    edges.insert(edges.end(), code.edges.begin(), code.edges.end());
    tables.insert(tables.end(), code.table.begin(), code.table.end());
  }
  for (const CrossCode& cross : binning.crosses)
    keys.insert(keys.end(), cross.keys.begin(), cross.keys.end());
  file.tensors["bins.edges"] = io::stored(edges);
  file.tensors["bins.tables"] = io::stored(tables);
  file.tensors["bins.keys"] = io::stored(keys);
}

Binning read_binning(const io::Json& json, const spec::DataSpec& spec, const Encoder& encoder,
                     const io::FileReader& file) {
  Pieces<float> edges(file, "bins.edges");
  Pieces<std::uint16_t> tables(file, "bins.tables");
  Pieces<double> keys(file, "bins.keys");
  const auto rises = [](const auto& values) {
    return std::ranges::adjacent_find(values, std::greater_equal()) == values.end();
  };
  Binning binning;
  file.require(json.at("codes").size() <= most_binned, "the bins");
  for (const io::Json& cross : json.at("crosses")) {
    const auto own = keys.next(io::count_from(cross.at("keys")));
    file.require(rises(own) && (own.empty() || (own[0] >= 0 && own.back() < CrossCode::modulus)),
                 "the bins");
    binning.crosses.push_back(
        {file.positions(cross, "parents", json["codes"].size()), {own.begin(), own.end()}});
  }
  for (const io::Json& entry : json["codes"]) {
    if (entry.is_null()) {
      binning.codes.emplace_back();
      continue;
    }
    BinCode code{.formula = file.word<Formula>(entry.at("formula")),
                 .first = io::count_from(entry.at("first")),
                 .second = io::count_from(entry.value("second", io::Json(0U))),
                 .part = file.word<Part>(entry.value("part", io::Json("value"))),
                 .offset = entry.value("offset", 0.0)};
    file.require(code.formula != Formula::unused && refers_rightly(code, binning, spec, encoder),
                 "the bins");
    if (code.is_looked_up()) {
      const auto own =
          tables.next(code.formula == Formula::cross ? binning.crosses[code.first].keys.size() + 1
                                                     : encoder.categories[code.first].listed() + 2);
      code.table.assign(own.begin(), own.end());
    } else {
      const auto own = edges.next(io::count_from(entry.at("edges")));
      const std::size_t gap = io::count_from(entry.at("gap"));
      file.require(own.size() <= most_edges && rises(own) && gap <= own.size() + 1, "the bins");
      code.edges.assign(own.begin(), own.end());
      code.gap = static_cast<std::uint8_t>(gap);
    }
    binning.codes.push_back(std::move(code));
  }
  return binning;
}

}  // namespace rankstream::encode
