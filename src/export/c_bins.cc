#include <map>

#include "export/c_row.h"

// The part of CRow that gives trees their bins.
namespace rankstream::exporting {

using encode::Formula;

// It also notes which of the words that trees split on are there.
std::string CRow::code_words() {
  std::string text;
  const std::vector<encode::BinCode>& bins = encoder_.binning.codes;
  if (!bins.empty())
    text = fmt::format("  float values[{}] = {{0}};\n  (void)values;\n", bins.size());
  for (std::size_t k = 0, first = encoder_.sparse.size(); k < encoder_.words.size(); ++k) {
    const encode::WordCode& code = encoder_.words[k];
    std::map<double, std::uint32_t> split;
    for (std::uint32_t j = 0; j < bins.size(); ++j) {
      if (bins[j].formula == Formula::word &&
          Range{first, code.buckets.size()}.contains(bins[j].first))
        split.emplace(bins[j].first - first, j);
    }
    first += code.buckets.size();
    text += k > 0 && encoder_.words[k - 1].input == code.input
                ? fmt::format("  row->texts[{}] = row->texts[{}];\n", k, k - 1)
                : fmt::format("  row->texts[{}] = {} ? \"\" : {};\n", k, is_gap(code.input),
                              columns_.cell(code.input));
    text += fmt::format(
        "  row->lengths[{0}] = 0;\n{1} {{\n"
        "      row->lengths[{0}] += terms.weights[i] * terms.weights[i];\n",
        k, terms_loop(k));
    if (!split.empty()) {
      std::vector<double> places;
      std::vector<std::uint32_t> codes;
      for (const auto& [place, j] : split) {
        places.push_back(place);
        codes.push_back(j);
      }
      file_.use(find_piece);
      const std::string listed = file_.table("places", places);
      text += fmt::format(
          "      const size_t k = @_find({0}, {1}, terms.places[i]);\n"
          "      if (k < {1}) values[{2}[k]] = 1;\n",
          listed, places.size(), file_.table("codes", codes));
    }
    text += fmt::format(
        "    }}\n  if (row->lengths[{0}] > 0) row->lengths[{0}] = 1 / sqrtf(row->lengths[{0}]);\n",
        k);
  }
  return text;
}

// The expression for a bin. Codes with edges have their `values` by then.
std::string CRow::bin_of(std::size_t code) {
  const encode::Binning& binning = encoder_.binning;
  const encode::BinCode& own = binning.codes[code];
  if (!own.is_looked_up()) {
    file_.use(bin_piece);
    return fmt::format("@_bin(values[{}], {}, {}, {})", code, file_.table("edges", own.edges),
                       own.edges.size(), own.gap);
  }
  return fmt::format(
      "{}[{}]", file_.table("bins", own.table),
      fmt::format(fmt::runtime(own.formula == Formula::cross ? "cross{}" : "row->levels[{}]"),
                  own.first));
}

std::string CRow::code_bins() {
  const encode::Binning& binning = encoder_.binning;
  std::string text;
  std::vector<bool> keyed(binning.crosses.size());
  for (std::size_t j = 0; j < binning.codes.size(); ++j) {
    const encode::BinCode& code = binning.codes[j];
    std::string value;
    if (code.formula == Formula::number) {
      value = fmt::format("(float)({} - {})", part(code.first, code.part), c_number(code.offset));
    } else if (code.is_arithmetic()) {
      value = fmt::format("values[{}] {} values[{}]", code.first,
                          "/*-"[static_cast<int>(code.formula) - static_cast<int>(Formula::ratio)],
                          code.second);
    } else if (code.formula == Formula::word && code.first < encoder_.sparse.size()) {
      value = fmt::format("fabs({}) > 0 ? 1 : 0", number(encoder_.sparse[code.first].input));
    } else if (code.formula == Formula::cross && !keyed[code.first]) {
      keyed[code.first] = true;
      const encode::CrossCode& cross = binning.crosses[code.first];
      text += fmt::format("  int64_t key{} = 0;\n", code.first);
      for (const std::size_t parent : cross.parents) {
        const encode::BinCode& own = binning.codes[parent];
        const bool levelled = own.formula == Formula::category;
        text += fmt::format("  key{0} = (key{0} * {1} + row->{2}[{3}]) % INT64_C({4});\n",
                            code.first, encode::CrossCode::multiplier, levelled ? "levels" : "bins",
                            levelled ? own.first : parent, encode::CrossCode::modulus);
      }
      file_.use(find_piece);
      text += fmt::format("  const size_t cross{0} = @_find({1}, {2}, (double)key{0});\n",
                          code.first, file_.table("keys", cross.keys), cross.keys.size());
    }
    if (!value.empty()) text += fmt::format("  values[{}] = {};\n", j, value);
    if (code.formula != Formula::unused)
      text += fmt::format("  row->bins[{}] = {};\n", j, bin_of(j));
  }
  return text;
}

}  // namespace rankstream::exporting
