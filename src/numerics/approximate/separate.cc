#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "core/require.h"
#include "io/unicode.h"
#include "linalg/dense.h"
#include "linalg/parallel.h"
#include "model/bounds.h"
#include "model/exact.h"
#include "model/rescale.h"
#include "numerics/approximate/corridor.h"
#include "numerics/approximate/report.h"
#include "numerics/tensor/decompose.h"
#include "rankstream/train.h"

namespace rankstream {
namespace approximation {
namespace {

class Separator {
 public:
  Separator(const Matrix& a, const Matrix& b, const SeparateOptions& options)
      : options_(options),
        monitor_(options.on_progress),
        first_b_(a.rows),
        points_{a.rows + b.rows, a.columns, a.values},
        order_(points_.rows) {
    points_.values.insert(points_.values.end(), b.values.begin(), b.values.end());
    std::iota(order_.begin(), order_.end(), 0);
    for (std::size_t j = 0; j < points_.columns; ++j) {
      const auto [least, most] =
          std::ranges::minmax(linalg::copy_of(linalg::Block(points_).column_range(j, 1)).values);
      hull_.push_back({"", least, most});
    }
  }

  // A trained network is small and smooth, but may fail. A projection cannot, but is large.
  SeparateReport run() && {
    refuse_shared_point();
    constexpr std::size_t directions = 24;
    std::vector<std::pair<std::size_t, std::size_t>> lines(
        points_.columns < 8 ? points_.columns + directions : directions);
    for (std::size_t k = 0; k < lines.size(); ++k) lines[k] = {changes_along(direction(k)), k};
    std::ranges::sort(lines);
    for (const std::size_t hidden : {0, 4, 16, 64, 256}) {
      if (hidden > 0 && hidden >= lines[0].first) break;
      if (auto found = certify(trained(hidden))) return std::move(*found);
    }
    for (const auto& [changes, k] : lines) {
      if (changes == impossible) break;
      if (auto found = certify(along(direction(k)))) return std::move(*found);
    }
    refuse(
        "Points of the two sets lie too close together for doubles to tell apart. Round them, or "
        "drop one of each such pair.");
  }

 private:
  static constexpr std::size_t impossible = std::numeric_limits<std::size_t>::max();

  void refuse_shared_point() {
    const auto row = [&](std::size_t i) { return linalg::row(std::as_const(points_), i); };
    std::ranges::sort(order_, [&](std::size_t i, std::size_t j) {
      return std::ranges::equal(row(i), row(j))
                 ? i < j
                 : std::ranges::lexicographical_compare(row(i), row(j));
    });
    for (std::size_t k = 1; k < order_.size(); ++k) {
      const std::size_t i = order_[k - 1];
      const std::size_t j = order_[k];
      if (i >= first_b_ || j < first_b_ || !std::ranges::equal(row(i), row(j))) continue;
      refuse(
          "The point ({}) is in both sets: row {} of the first and row {} of the second. Remove it "
          "from one.",
          printable(fmt::format("{}", fmt::join(row(i), ", ")), 200), i + 1, j - first_b_ + 1);
    }
  }

  // The first few are the axes.
  [[nodiscard]] std::vector<double> direction(std::size_t k) const {
    std::vector<double> weights(points_.columns);
    Random(options_.seed, Stream::probes, k).fill(weights);
    for (std::size_t j = 0; j < weights.size(); ++j) {
      if (k < weights.size() && weights.size() < 8) weights[j] = j == k ? 1 : 0;
      if (hull_[j].upper > hull_[j].lower) weights[j] /= hull_[j].upper - hull_[j].lower;
    }
    return weights;
  }

  // How often the set changes from one point to the next. It leaves them in that order.
  std::size_t changes_along(const std::vector<double>& weights) {
    monitor_.require({"projecting"});
    places_.resize(points_.rows);
    linalg::apply(points_, weights, places_);
    std::ranges::sort(order_, {}, [&](std::size_t i) { return std::pair(places_[i], i); });
    std::size_t changes = 0;
    for (std::size_t k = 1; k < order_.size(); ++k) {
      if ((order_[k] < first_b_) == (order_[k - 1] < first_b_)) continue;
      if (places_[order_[k]] == places_[order_[k - 1]]) return impossible;
      ++changes;
    }
    return changes;
  }

  std::vector<Layer> along(const std::vector<double>& weights) {
    changes_along(weights);
    std::vector<Gate> gates;
    for (const std::size_t i : order_) {
      if (gates.empty() || places_[i] > gates.back().x)
        gates.push_back(i < first_b_ ? Gate{places_[i], 1, 100} : Gate{places_[i], -100, -1});
    }
    std::vector<Layer> layers = relu_layers(*fewest_pieces(gates, impossible), Precision::float64);
    layers[0].weight = linalg::multiply({layers[0].weight.data(), layers[0].outputs, 1},
                                        {weights.data(), 1, weights.size()})
                           .values;
    layers[0].inputs = weights.size();
    return layers;
  }

  // The difference of a classifier's two outputs, with its scaling folded into the first layer.
  std::vector<Layer> trained(std::size_t hidden) {
    std::vector<double> labels(points_.rows);
    std::fill_n(labels.begin(), first_b_, 1);
    const Dataset data({points_.values.data(), points_.rows, points_.columns},
                       ArrayView{labels.data(), labels.size(), 1});
    const Network net =
        train(data, {.task = Task::classify,
                     .scale = Scale::standard,
                     .hidden = std::vector<std::size_t>(hidden > 0 ? 1 : 0, hidden),
                     .learning_rate = 0.03,
                     .l2 = 0,
                     .dense = true,
                     .seed = options_.seed,
                     .threads = options_.threads,
                     .on_progress =
                         [&](const TrainProgress& now) {
                           return monitor_.report({"training", now.step, now.steps});
                         }})
            .network;
    monitor_.require({"training"});
    std::vector<Layer> layers = model::absorb_scaling(net.contents());
    Layer& last = layers.back();
    for (std::size_t j = 0; j < last.inputs; ++j)
      last.weight[j] = last.weight[last.inputs + j] - last.weight[j];
    last.weight.resize(last.inputs);
    last = {last.inputs, 1, last.weight, {last.bias[1] - last.bias[0]}};
    return layers;
  }

  // The least value on the first set, and the largest on the second, allowing for rounding.
  [[nodiscard]] std::pair<double, double> extremes(const model::Model& network) const {
    const std::vector<double> values = model::evaluate_exactly(network, points_).values;
    const double slack = 2 * model::rounding_bound(network, hull_, Precision::float64);
    return {(std::ranges::min(std::span(values).first(first_b_)) - Interval(slack)).lo,
            (std::ranges::max(std::span(values).subspan(first_b_)) + Interval(slack)).hi};
  }

  [[nodiscard]] std::optional<SeparateReport> certify(std::vector<Layer> layers) const {
    const auto contents =
        std::make_shared<model::Model>(model::plain_network(std::move(layers), Precision::float64));
    const auto [above, below] = extremes(*contents);
    if (above <= below) return std::nullopt;
    const double gain = 4 * options_.margin / (above - below);
    layers = contents->layers();
    Layer& last = layers.back();
    linalg::mix(gain, last.weight, 0, last.weight);
    last.bias[0] = gain * (last.bias[0] - above / 2 - below / 2);
    contents->set_layers(std::move(layers), Precision::float64);
    const auto [least, most] = extremes(*contents);
    const bool apart = least > options_.margin && most < -options_.margin;
    if (!apart) return std::nullopt;

    spec::DataSpec& spec = contents->spec;
    spec.named = !options_.names.empty();
    for (std::size_t j = 0; j < options_.names.size(); ++j) spec.fields[j].name = options_.names[j];
    SeparateReport found{Network(contents), std::min(least, -most),
                         hidden_units(contents->layers())};
    contents->report = io::Json{{"tolerance", nullptr},     {"error", 0},
                                {"tolerance_met", nullptr}, {"evidence", "proved"},
                                {"margin", found.margin},   {"units", found.units},
                                {"points", points_.rows}}
                           .dump();
    return found;
  }

  const SeparateOptions& options_;
  Monitor monitor_;
  std::size_t first_b_;
  Matrix points_;
  std::vector<std::size_t> order_;
  std::vector<double> places_;
  std::vector<Variable> hull_;
};

}  // namespace
}  // namespace approximation

SeparateReport separate(const Matrix& a, const Matrix& b, const SeparateOptions& options) {
  const Stopwatch stopwatch;
  require(std::optional(options.margin), "`margin`", "from 1e-100 to 1e100",
          [](double x) { return x >= 1e-100 && x <= 1e100; });
  for (const auto& [name, set] : {std::pair{"The first set", &a}, {"The second set", &b}}) {
    if (set->values.size() != set->rows * set->columns)
      refuse("{}: has not one value for each entry. Fill it.", name);
    tensor::require_finite({set->values.data(), {set->rows, set->columns}}, name);
  }
  if (a.columns != b.columns || (!options.names.empty() && options.names.size() != a.columns)) {
    refuse(
        "The first set has {}, and the second {}. Give both, and any names, the same coordinates.",
        counted(a.columns, "column"), b.columns);
  }
  for (std::size_t j = 0; j < options.names.size(); ++j)
    io::require_utf8(options.names[j], j, "the coordinates");
  const linalg::Threads threads(options.threads);
  SeparateReport found = approximation::Separator(a, b, options).run();
  found.seconds = stopwatch.seconds();
  return found;
}

}  // namespace rankstream
