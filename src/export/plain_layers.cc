#include "export/plain_layers.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "export/export.h"
#include "linalg/dense.h"
#include "model/rescale.h"

namespace rankstream::exporting {
namespace {

using Sums = std::vector<double>;

PlainLayers of_network(const model::Model& network) {
  const spec::DataSpec& spec = network.spec;
  if (!spec.fences.empty() ||
      std::ranges::any_of(network.encoder.numbers, &encode::NumberCode::gaps))
    refuse(
        "{}: treats gaps or wild values apart, which plain layers cannot. Train it on rows without "
        "them, or leave `inputs=plain` out.",
        network.source);
  PlainLayers plain{model::absorb_scaling(network), input_names(network, Inputs::matrix)};
  if (!network.objective().is_quadratic()) {
    plain.layers.back().activation = Activation::identity;
    plain.output = "logits";
  }
  if (network.domain.empty() && spec.extents.empty()) return plain;
  const encode::PlainLayout layout(network.encoder);
  plain.ranges.assign(layout.given_features(), {0, 1});  // As for indicators.
  for (std::size_t i = 0; i < spec.inputs.size(); ++i) {
    if (spec.input(i).kind == table::Kind::text) continue;
    plain.ranges[layout.firsts[i]] =
        network.domain.empty() ? spec.extents[i]
                               : spec::Extent{network.domain[i].lower, network.domain[i].upper};
  }
  return plain;
}

// What each input adds to the first sums of a member is linear between some points. So it is a sum
// of ReLUs that bend at those points.
class Unfolder {
 public:
  Unfolder(const model::Model& model, const model::Net& net)
      : spec_(model.spec),
        encoder_(model.encoder),
        layout_(encoder_, net.encoding),
        weights_(net.parameters().weights(0)),
        looked_up_(weights_.row_range(layout_.dense, layout_.looked_up())),
        plain_{net.layers()} {}

  PlainLayers run() && {
    std::map<std::pair<std::size_t, encode::Part>, Variable> variables;
    for (std::size_t i = 0; i < spec_.inputs.size(); ++i) {
      if (spec_.inputs[i] != spec_.exposure) variables[{i, encode::Part::value}];
    }
    for (std::size_t j = 0; const encode::NumberCode& code : encoder_.numbers)
      variables[{code.input, code.part}].numbers.push_back(j++);
    for (std::size_t c = 0; const encode::CategoryCode& code : encoder_.categories)
      variables[{code.input, code.part}].categories.push_back(c++);
    for (std::size_t k = 0; const encode::SparseCode& code : encoder_.sparse)
      variables[{code.input, encode::Part::value}].sparse = k++;
    const std::vector<std::string> names = column_names(spec_);
    for (const auto& [key, variable] : variables) {
      const auto [input, part] = key;
      if (spec_.input(input).kind == table::Kind::text) {
        for (const std::size_t c : variable.categories) add_levels(c, names[input]);
      } else if (part == encode::Part::value) {
        add_number(variable, names[input], spec_.extents.empty() ? nullptr : &spec_.extents[input]);
      } else {
        add_number(variable, fmt::format("{} ({})", names[input], name_of(part)), nullptr);
      }
    }
    set_first_layers();
    return std::move(plain_);
  }

 private:
  struct Variable {
    std::vector<std::size_t> numbers;
    std::vector<std::size_t> categories;
    std::size_t sparse = absent;
  };
  /// max(input - at, 0), and what it adds to the sums.
  struct Hinge {
    std::size_t input;
    double at;
    Sums weights;
  };

  static void add_row(const float* row, double factor, Sums& sums) {
    for (std::size_t u = 0; u < sums.size(); ++u) sums[u] += factor * row[u];
  }

  [[nodiscard]] Sums level_sums(std::size_t category, std::size_t level) const {
    const encode::CategoryCode& code = encoder_.categories[category];
    Sums sums(weights_.columns);
    if (const std::size_t k = code.indicator(level); k != absent)
      add_row(looked_up_.row(layout_.first_indicators[category] + k), 1, sums);
    if (!code.has_statistics || !layout_.encoding.statistics) return sums;
    std::size_t row = layout_.numbers;
    for (const encode::CategoryCode& other : std::span(encoder_.categories).first(category))
      row += other.has_statistics ? encoder_.statistics_width : 0;
    for (std::size_t k = 0; k < encoder_.statistics_width; ++k)
      add_row(weights_.row(row + k), code.statistics(level, k), sums);
    return sums;
  }

  [[nodiscard]] Sums sums_at(const Variable& variable, double x) const {
    Sums sums(weights_.columns);
    for (const std::size_t j : variable.numbers) {
      const encode::NumberCode& code = encoder_.numbers[j];
      add_row(weights_.row(j),
              (std::clamp(x, code.lowest, code.highest) - code.center) * code.factor, sums);
      if (code.knots.empty()) continue;
      const auto& ramps = *std::ranges::find(layout_.ramps, j, &encode::Layout::Ramps::number);
      const FloatMatrix curve = ramps.curve(looked_up_);
      const double t = code.place(x) * ramps.bins;
      const auto below = std::min<std::size_t>(static_cast<std::size_t>(t), ramps.bins - 1);
      add_row(curve.view().row(below), static_cast<double>(below) + 1 - t, sums);
      add_row(curve.view().row(below + 1), t - static_cast<double>(below), sums);
    }
    for (const std::size_t c : variable.categories)
      linalg::mix(1, sums, 1, level_sums(c, encoder_.categories[c].find(x)));
    if (variable.sparse != absent)
      add_row(weights_.row(layout_.head() + variable.sparse),
              x * encoder_.sparse[variable.sparse].factor, sums);
    return sums;
  }

  // A code is a whole number, so a peak that ends at its two neighbours stands for it.
  [[nodiscard]] std::set<double> points_of(const Variable& variable) const {
    std::set<double> points;
    for (const std::size_t j : variable.numbers) {
      const encode::NumberCode& code = encoder_.numbers[j];
      points.insert(code.knots.begin(), code.knots.end());
      points.insert({code.lowest, code.highest});
    }
    for (const std::size_t c : variable.categories) {
      for (const double key : encoder_.categories[c].keys) points.insert({key - 1, key, key + 1});
    }
    if (variable.sparse != absent) {
      const double reach = encode::farthest_entry / encoder_.sparse[variable.sparse].factor;
      points.insert({-reach, reach});
    }
    return points;
  }

  void add_number(const Variable& variable, std::string name, const spec::Extent* extent) {
    const std::set<double> listed = points_of(variable);
    const std::vector<double> points(listed.begin(), listed.end());
    spec::Extent range =
        points.empty() ? spec::Extent() : spec::Extent{points.front(), points.back()};
    if (!variable.categories.empty() && variable.numbers.empty())
      range = {range.lowest + 1, range.highest - 1};
    Sums value = sums_at(variable, points.empty() ? 0 : points[0]);
    linalg::mix(1, plain_.layers[0].bias, 1, value);
    Sums slope(value.size());
    for (std::size_t k = 0; k < points.size(); ++k) {
      Sums next(value.size());
      if (k + 1 < points.size()) {
        next = sums_at(variable, points[k + 1]);
        const Sums before = std::exchange(value, next);
        const double run = points[k + 1] - points[k];
        linalg::mix(1 / run, next, -1 / run, before);
      }
      linalg::mix(-1, slope, 1, next);
      hinges_.push_back({plain_.inputs.size(), points[k], std::exchange(slope, next)});
    }
    plain_.inputs.push_back(std::move(name));
    plain_.ranges.push_back(extent != nullptr ? *extent : range);
  }

  // With all its indicators at 0, a column has a level that the model does not list.
  void add_levels(std::size_t category, const std::string& name) {
    const encode::CategoryCode& code = encoder_.categories[category];
    const Sums other = level_sums(category, code.listed());
    linalg::mix(1, plain_.layers[0].bias, 1, other);
    for (std::size_t k = 0; k < code.listed() + (code.gaps ? 1 : 0); ++k) {
      Sums sums = level_sums(category, k < code.listed() ? k : k + 1);
      linalg::mix(1, sums, -1, other);
      hinges_.push_back({plain_.inputs.size(), 0, std::move(sums)});
      plain_.inputs.push_back(name + "=" + (k < code.listed() ? code.levels[k] : "(missing)"));
      plain_.ranges.push_back({0, 1});
    }
  }

  void set_first_layers() {
    if (plain_.inputs.empty() || hinges_.empty())
      refuse("The model answers by gaps alone, which plain layers lack. Leave `inputs=plain` out.");
    io::require_room(2 * sizeof(double) * hinges_.size() * plain_.inputs.size(), "The export");
    Layer bends{plain_.inputs.size(), hinges_.size(), {}, {}, Activation::relu};
    bends.weight.resize(bends.inputs * bends.outputs);
    Layer& first = plain_.layers[0];
    first.inputs = hinges_.size();
    first.weight.assign(first.inputs * first.outputs, 0);
    for (std::size_t k = 0; k < hinges_.size(); ++k) {
      bends.weight[k * bends.inputs + hinges_[k].input] = 1;
      bends.bias.push_back(-hinges_[k].at);
      for (std::size_t u = 0; u < first.outputs; ++u)
        first.weight[u * first.inputs + k] = hinges_[k].weights[u];
    }
    plain_.layers.insert(plain_.layers.begin(), std::move(bends));
  }

  const spec::DataSpec& spec_;
  const encode::Encoder& encoder_;
  encode::Layout layout_;
  ConstView weights_;
  ConstView looked_up_;
  PlainLayers plain_;
  std::vector<Hinge> hinges_;
};

// An answer that is never negative ends in a ReLU. Beside it, any other is a difference of two.
void add_floors(const spec::Target& target, std::vector<Layer>& layers) {
  Layer& last = layers.back();
  const std::size_t outputs = last.outputs;
  Layer joined{0, outputs, {}, std::vector<double>(outputs)};
  std::vector<std::size_t> owners;
  for (std::size_t k = 0; k < outputs; ++k) {
    if (target.limits[k].lowest == 0) continue;
    owners.push_back(k);
    for (std::size_t j = 0; j < last.inputs; ++j)
      last.weight.push_back(-last.weight[k * last.inputs + j]);
    last.bias.push_back(-last.bias[k]);
  }
  joined.inputs = last.outputs = outputs + owners.size();
  last.activation = Activation::relu;
  joined.weight.resize(joined.inputs * outputs);
  for (std::size_t j = 0; j < joined.inputs; ++j)
    joined.weight[(j < outputs ? j : owners[j - outputs]) * joined.inputs + j] =
        j < outputs ? 1 : -1;
  layers.push_back(std::move(joined));
}

}  // namespace

PlainLayers plain_layers(const model::Model& model) {
  if (model.is_network()) return of_network(model);
  if (!model.compressed)
    refuse("{}: an ensemble is no plain network. Make one of it with compress.", model.source);
  if (!model.encoder.words.empty())
    refuse("{}: reads the words of {}, which plain layers cannot. Export it as .c.", model.source,
           in_quotes(model.spec.input_name(model.encoder.words[0].input)));
  PlainLayers plain =
      Unfolder(model, dynamic_cast<const model::Net&>(*model.members[0].predictor)).run();
  const spec::Target& target = model.spec.target;
  if (target.task != Task::regress) {
    plain.output = "logits";
    return plain;
  }
  const bool logarithms = target.link() == Activation::exp;
  Layer& last = plain.layers.back();
  for (std::size_t k = 0; k < last.outputs; ++k) {
    const double scale = logarithms ? 1 : 1 / target.factor[k];
    for (double& weight : std::span(last.weight).subspan(k * last.inputs, last.inputs))
      weight *= scale;
    last.bias[k] =
        last.bias[k] * scale + (logarithms ? -std::log(target.factor[k]) : target.offset[k]);
  }
  if (logarithms) plain.output = "logarithm";
  if (!logarithms && !target.limits.empty()) add_floors(target, plain.layers);
  return plain;
}

}  // namespace rankstream::exporting
