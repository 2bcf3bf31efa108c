#include <algorithm>
#include <cmath>
#include <numeric>

#include "encode/fit_encoder.h"
#include "encode/table_coder.h"

namespace rankstream::encode {
namespace {

// The sparse features that most of some rows have.
std::vector<std::size_t> commonest_entries(const TableCoder& coder, const RowList& rows,
                                           SparseBins wanted) {
  if (coder.encoder().sparse_features() == 0 || wanted.most == 0) return {};
  RowList sample(std::min<std::size_t>(rows.size(), 4000));
  for (std::size_t i = 0; i < sample.size(); ++i) sample[i] = rows[i * rows.size() / sample.size()];
  CodedRows coded;
  coder.code(sample, {false, false}, coded);
  std::vector<std::size_t> counts(coder.encoder().sparse_features());
  for (const kernels::Entry& entry : coded.entries) ++counts[entry.index];
  std::vector<std::size_t> features(counts.size());
  std::iota(features.begin(), features.end(), 0);
  // Runs of characters say little one at a time.
  for (std::size_t first = coder.encoder().sparse.size();
       const WordCode& code : coder.encoder().words) {
    if (code.grams || !wanted.words)
      std::fill_n(counts.begin() + static_cast<std::ptrdiff_t>(first), code.buckets.size(), 0);
    first += code.buckets.size();
  }
  std::erase_if(features, [&](std::size_t k) { return counts[k] == 0; });
  std::ranges::sort(features, {}, [&](std::size_t k) { return std::pair(absent - counts[k], k); });
  features.resize(std::min(features.size(), wanted.most));
  std::ranges::sort(features);
  return features;
}

// The commonest levels have a bin each, and the others share one.
BinCode level_code(std::size_t category, const CategoryCode& code) {
  constexpr std::size_t most_apart = 32;
  const std::size_t apart = std::min(code.indicators, most_apart);
  BinCode own{Formula::category, category};
  for (std::size_t level = 0; level <= code.listed(); ++level)
    own.table.push_back(static_cast<std::uint8_t>(apart > 0 ? std::min(level, apart) + 1 : 0));
  own.table.push_back(code.gaps ? 0 : own.table.back());
  return own;
}

}  // namespace

std::vector<BinCode> plain_bin_codes(const TableCoder& coder, const RowList& rows,
                                     SparseBins sparse) {
  const Encoder& encoder = coder.encoder();
  const std::vector<bool> wide = needs_doubles(encoder, coder.spec().inputs.size());
  std::vector<BinCode> codes;
  bool gaps = false;
  for (const NumberCode& code : encoder.numbers) {
    if (code.part == Part::value && !codes.empty() && codes.back().first == code.input) continue;
    if (code.part == Part::value) gaps = code.gaps;
    codes.push_back({.formula = Formula::number,
                     .first = code.input,
                     .part = code.part,
                     .offset = wide[code.input] && code.part == Part::value ? code.center : 0,
                     .gap = static_cast<std::uint8_t>(gaps ? 0 : 1)});
  }
  for (const std::size_t k : commonest_entries(coder, rows, sparse)) {
    const bool word = k >= encoder.sparse.size();
    codes.push_back({.formula = word ? Formula::word : Formula::number,
                     .first = word ? k : encoder.sparse[k].input,
                     .gap = 1});
  }
  // A quarter of the room is left for statistics and derived columns.
  const std::size_t categories = std::min(encoder.categories.size(), most_binned / 4);
  codes.resize(std::min(codes.size(), 3 * most_binned / 4 - categories));
  for (std::size_t c = 0; c < categories; ++c)
    codes.push_back(level_code(c, encoder.categories[c]));
  return codes;
}

}  // namespace rankstream::encode
