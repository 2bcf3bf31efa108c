#include "model/coverage.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

namespace rankstream::model {

// By Newton's method.
double normal_reach(double coverage) {
  double x = 0;
  for (int step = 0; step < 20; ++step)
    x += (coverage - std::erf(x)) * std::exp(x * x) / (2 * std::numbers::inv_sqrtpi);
  return std::numbers::sqrt2 * x;
}

double coverage_at(std::size_t level) {
  const auto k = static_cast<double>(level + 1);
  if (k <= 99) return k / 100;
  return k <= 108 ? (891 + k) / 1000 : (9882 + k) / 10000;
}

double ErrorScale::base(std::size_t output, double answer) const {
  return powers[output] == 0 ? 1 : std::pow(std::max(answer, 0.0) + lift, powers[output]);
}

std::vector<double> ErrorScale::sizes(std::span<const double> answers,
                                      const encode::CodedRows& coded) const {
  const std::size_t outputs = powers.size();
  const std::size_t rows = answers.size() / outputs;
  std::vector<double> found(answers.size());
  for (std::size_t i = 0; i < found.size(); ++i) found[i] = base(i % outputs, answers[i]);
  if (!trees) return found;
  const std::size_t stride = round_up(rows, kernels::leaf_block);
  std::vector<float> values(stride);
  std::vector<std::uint8_t> bins(outputs * stride);
  std::vector<const std::uint8_t*> columns;
  for (std::size_t k = 0; k < outputs; ++k) {
    for (std::size_t i = 0; i < rows; ++i) values[i] = static_cast<float>(answers[i * outputs + k]);
    kernels::find_bins(values.data(), rows, edges[k], 1, &bins[k * stride]);
    columns.push_back(&bins[k * stride]);
  }
  for (const std::size_t code : codes) columns.push_back(coded.bins_of(code));
  FloatMatrix scores(rows, outputs);
  trees->add_scores(columns.data(), {0, rows}, 1, scores);
  for (std::size_t i = 0; i < found.size(); ++i)
    found[i] *= std::exp(double{scores(i / outputs, i % outputs)});
  return found;
}

std::size_t Coverage::level_for(double coverage) const {
  for (std::size_t level = 0; level < lows.columns; ++level) {
    if (coverage_at(level) >= coverage - 1e-9) return level;
  }
  return absent;
}

void Coverage::apply(std::size_t level, const spec::Target& target, const encode::CodedRows& coded,
                     Predictions& predictions) const {
  const std::vector<double>& values = predictions.values;
  const std::size_t outputs = predictions.columns;
  if (!target.classes.empty()) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      const bool in =
          values[i] >= lows(0, level) || predictions.classes[i / outputs] == i % outputs;
      predictions.sets.push_back(in ? 1 : 0);
    }
    return;
  }
  std::vector<double> answers(values.size());
  for (std::size_t i = 0; i < values.size(); ++i)
    answers[i] = scaled_answer(target, i % outputs, values[i]);
  const std::vector<double> sizes = spread.sizes(answers, coded);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::size_t k = i % outputs;
    const double floor = target.limits.empty() ? -HUGE_VAL : target.limits[k].lowest;
    const double unit = sizes[i] / target.factor[k];
    predictions.low.push_back(
        answers[i] < zero_below[k] ? floor : std::max(values[i] + lows(k, level) * unit, floor));
    predictions.high.push_back(std::max(values[i] + highs(k, level) * unit, floor));
  }
}

// A blank's error is taken as normal, and as independent of the usual one.
void Coverage::adjust(std::size_t level, const encode::TableCoder& coder,
                      std::span<const std::uint32_t> places, Predictions& predictions) const {
  const spec::Target& target = coder.spec().target;
  const std::vector<double> exposures = coder.exposures(places);
  const double reach = normal_reach(coverage_at(level));
  for (std::size_t i = 0; i < predictions.low.size(); ++i) {
    const std::size_t row = i / predictions.columns;
    const std::size_t k = i % predictions.columns;
    double& low = predictions.low[i];
    double& high = predictions.high[i];
    const double exposure = exposures.empty() ? 1 : exposures[row];
    if (exposure == 0) low = high = 0;
    double added = 0;
    for (const auto& [input, errors] : blanks) {
      const std::size_t column = coder.columns()[input];
      if (column != absent && std::isnan(coder.table().at(places[row], column)))
        added = std::hypot(added, errors[k]);
    }
    const double half = (high - low) / 2;
    const double more = std::hypot(half, reach * exposure * added) - half;
    low = std::max(low - more, target.limits.empty() ? -HUGE_VAL : target.limits[k].lowest);
    high += more;
  }
}

io::Json Coverage::describe() const {
  io::Json json{{"rows", rows}, {"levels", lows.columns}};
  if (spread.powers.empty()) return json;
  json.update(RANKSTREAM_JSON(zero_below, spread.powers));
  for (const Blank& blank : blanks)
    json["blanks"].push_back(RANKSTREAM_JSON(blank.input, blank.errors));
  if (spread.trees) {
    json.update(RANKSTREAM_JSON(spread.edges, spread.codes));
    json["spread"] = spread.trees->describe();
  }
  return json;
}

void Coverage::add_tensors(io::TensorFile& file) const {
  if (rows == 0) return;
  file.tensors["coverage.lows"] = {{lows.rows, lows.columns}, lows.values};
  if (spread.powers.empty()) return;
  file.tensors["coverage.highs"] = {{highs.rows, highs.columns}, highs.values};
  if (spread.trees) spread.trees->add_tensors("coverage.", file);
}

Coverage Coverage::read(const io::Json& json, const spec::DataSpec& spec,
                        const encode::Encoder& encoder, const io::FileReader& file) {
  const spec::Target& target = spec.target;
  Coverage found{io::count_from(json.at("rows"))};
  const std::size_t levels = io::count_from(json.at("levels"));
  const std::size_t outputs = target.classes.empty() ? target.outputs() : 1;
  file.require(levels <= coverage_levels && target.task != Task::multilabel, "the intervals");
  const auto take = [&](const char* name) {
    return Matrix{outputs, levels, file.take<double>(name, {outputs, levels})};
  };
  found.lows = take("coverage.lows");
  if (!target.classes.empty()) return found;
  found.highs = take("coverage.highs");
  ErrorScale& spread = found.spread;
  RANKSTREAM_FROM_JSON(json, found.zero_below, spread.powers, spread.edges);
  file.require(spread.powers.size() == outputs && found.zero_below.size() == outputs,
               "the intervals");
  for (const io::Json& entry : json.value("blanks", io::Json::array())) {
    const Blank& blank = found.blanks.emplace_back(
        Blank{io::count_from(entry.at("input")), entry.at("errors").get<std::vector<double>>()});
    file.require(blank.input < spec.inputs.size() && blank.errors.size() == outputs,
                 "the intervals");
  }
  if (!json.contains("spread")) return found;
  const std::vector<encode::BinCode>& codes = encoder.binning.codes;
  spread.codes = file.positions(json, "codes", codes.size());
  const auto is_sound = [](const std::vector<float>& edges) {
    return edges.size() <= encode::most_edges;
  };
  file.require(spread.edges.size() == outputs && std::ranges::all_of(spread.edges, is_sound),
               "the intervals");
  spread.trees = Trees::read(
      json["spread"], "coverage.", outputs, file,
      [&](const kernels::Split& split) { return split.column < outputs + spread.codes.size(); });
  return found;
}

}  // namespace rankstream::model
