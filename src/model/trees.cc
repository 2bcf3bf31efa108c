#include "model/trees.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace rankstream::model {
namespace {

constexpr std::size_t split_numbers = 3;

float inverse_of(Activation link, float answer) {
  if (link == Activation::identity) return answer;
  const float above = std::max(answer, least_answer);
  return std::log(link == Activation::sigmoid ? above / std::max(1 - answer, least_answer) : above);
}

}  // namespace

void TreeSum::add_scores(ConstView sums, double weight, View scores) const {
  const std::size_t first = scores.columns - sums.rows;
  for (std::size_t k = 0; k < sums.rows; ++k) {
    for (std::size_t i = 0; i < scores.rows; ++i)
      scores(i, first + k) += static_cast<float>(weight) *
                              inverse_of(link, static_cast<float>(start[k] + scale * sums(k, i)));
  }
}

bool is_split_of(const encode::Binning& binning, const kernels::Split& split) {
  if (split.column >= binning.codes.size()) return false;
  const encode::BinCode& code = binning.codes[split.column];
  return code.formula != encode::Formula::unused &&
         (code.is_looked_up() ? split.low == 0 || split.low == split.high : split.low <= 1);
}

std::shared_ptr<const Trees> Trees::read(const io::Json& json, const std::string& prefix,
                                         std::size_t outputs, const io::FileReader& file,
                                         const std::function<bool(const kernels::Split&)>& allows) {
  TreeSum sum{.start = json.at("start").get<std::vector<double>>(),
              .scale = json.at("scale"),
              .link = file.word<Activation>(json.at("link"))};
  const std::size_t width = sum.start.size();
  file.require(json.at("trees") != 0, "the trees");
  file.require(width == outputs || (width == 1 && outputs == 2), "the trees");
  const auto sizes = file.take<std::uint16_t>(prefix + "sizes", {io::count_from(json.at("trees"))});
  const std::size_t total = std::accumulate(sizes.begin(), sizes.end(), std::size_t{0});
  const auto numbers = file.take<std::uint16_t>(prefix + "splits", {total, split_numbers});
  const auto values = file.take(prefix + "values", {(total + sizes.size()) * width});

  const std::uint16_t* next = numbers.data();
  const float* value = values.data();
  for (const std::size_t size : sizes) {
    file.require(size < most_leaves, "the trees");
    std::vector<kernels::Split> splits;
    for (std::size_t s = 0; s < size; ++s, next += split_numbers) {
      const kernels::Split& split =
          splits.emplace_back(kernels::Split{next[0], next[1], static_cast<std::uint8_t>(next[2]),
                                             static_cast<std::uint8_t>(next[2] >> 8U)});
      file.require(split.leaf <= s && split.low <= split.high && allows(split), "the trees");
    }
    const float* first = std::exchange(value, value + (size + 1) * width);
    sum.trees.push_back(std::make_shared<const Tree>(std::move(splits), std::vector(first, value)));
  }
  return std::make_shared<const Trees>(std::move(sum));
}

void Trees::add_scores(const encode::RowSupply& supply, Rows rows, double weight,
                       View scores) const {
  std::vector<const std::uint8_t*> columns(supply.coder->encoder().binning.codes.size());
  for (std::size_t j = 0; j < columns.size(); ++j) columns[j] = supply.coded->bins_of(j);
  add_scores(columns.data(), rows, weight, scores);
}

void Trees::add_scores(const std::uint8_t* const* columns, Rows rows, double weight,
                       View scores) const {
  FloatMatrix sums(sum_.start.size(), rows.count);
  add_values(sum_.trees, columns, rows, sums);
  sum_.add_scores(sums, weight, scores);
}

// A split counts by the step between its two leaves, and the earlier the more rows it moves.
void Trees::add_influence(const encode::Encoder& encoder, std::span<const double> /*squares*/,
                          double weight, std::span<double> sums) const {
  std::vector<double> steps(encoder.binning.codes.size());
  for (const auto& tree : sum_.trees) {
    for (std::size_t s = 0; const kernels::Split& split : tree->splits()) {
      ++s;
      steps[split.column] +=
          std::abs(tree->values()[s] - tree->values()[split.leaf]) / static_cast<double>(s);
    }
  }
  for (std::size_t j = 0; j < steps.size(); ++j) {
    const std::vector<std::size_t> inputs = encoder.inputs_of_bins(j);
    for (const std::size_t input : inputs)
      sums[input] +=
          weight * std::pow(sum_.scale * steps[j] / static_cast<double>(inputs.size()), 2);
  }
}

void Trees::mark_bins(std::vector<bool>& used) const {
  if (!used.empty()) used[0] = true;  // An export needs a column, even for trees without splits.
  for (const auto& tree : sum_.trees) {
    for (const kernels::Split& split : tree->splits()) used[split.column] = true;
  }
}

std::size_t Trees::size() const {
  std::size_t count = 0;
  for (const auto& tree : sum_.trees) count += tree->splits().size() + tree->values().size();
  return count;
}

io::Json Trees::describe() const {
  return {{"trees", sum_.trees.size()},
          {"start", sum_.start},
          {"scale", sum_.scale},
          {"link", name_of(sum_.link)}};
}

void Trees::add_tensors(const std::string& prefix, io::TensorFile& file) const {
  std::vector<std::uint16_t> sizes;
  std::vector<std::uint16_t> splits;
  std::vector<float> values;
  for (const auto& tree : sum_.trees) {
    sizes.push_back(static_cast<std::uint16_t>(tree->splits().size()));
    for (const auto& [leaf, column, low, high] : tree->splits())
      splits.insert(splits.end(), {leaf, column, static_cast<std::uint16_t>(low + 256 * high)});
    values.insert(values.end(), tree->values().begin(), tree->values().end());
  }
  file.tensors[prefix + "sizes"] = io::stored(sizes);
  file.tensors[prefix + "splits"] = {{splits.size() / split_numbers, split_numbers}, splits};
  file.tensors[prefix + "values"] = io::stored(values);
}

}  // namespace rankstream::model
