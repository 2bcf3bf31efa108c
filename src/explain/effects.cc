#include "explain/effects.h"

#include <algorithm>
#include <cmath>

#include "explain/probe.h"

namespace rankstream::explaining {
namespace {

// The first and the last knot are the extremes, where a curve rests on a row or two.
std::vector<double> usual_values(const model::Model& model, std::size_t input) {
  constexpr std::size_t most = 17;
  const auto code = std::ranges::find(model.encoder.numbers, input, &encode::NumberCode::input);
  if (code == model.encoder.numbers.end()) return {};
  std::vector<double> values = code->knots;
  if (values.size() > most) {
    values.resize(most);
    for (std::size_t k = 0; k < most; ++k)
      values[k] = code->knots[1 + (k * (code->knots.size() - 3) + most / 2) / (most - 1)];
  }
  if (values.empty() && !model.spec.extents.empty())
    values = {model.spec.extents[input].lowest, model.spec.extents[input].highest};
  values.erase(std::ranges::unique(values).begin(), values.end());
  return values;
}

}  // namespace

std::optional<Effect> effect_of(const model::Model& model, std::size_t input) {
  constexpr std::size_t most_levels = 12;
  if (model.background.cells.rows == 0) return std::nullopt;
  const spec::DataSpec& spec = model.spec;
  Probe probe(model);
  Effect effect{spec.input_name(input), spec.input(input).kind == table::Kind::date,
                usual_values(model, input)};
  std::vector<double> cells = effect.values;
  if (const encode::CategoryCode* code = model::levels_of(spec, model.encoder, input)) {
    effect.levels = code->levels;
    effect.levels.resize(std::min(effect.levels.size(), most_levels));
    for (const std::string& level : effect.levels) cells.push_back(probe.add_text(input, level));
  }
  if (cells.size() < 2) return std::nullopt;
  const std::size_t output = spec.target.classes.size() == 2 ? spec.target.positive : 0;
  // One day would show its weekday and its hour, so a long span of dates gets the mean of a week.
  const std::size_t days = effect.dates && cells.back() - cells.front() > 60 ? 7 : 1;
  for (const double cell : cells) {
    double& mean = effect.answers.emplace_back(0);
    for (std::size_t day = 0; day < days; ++day) {
      const Predictions found = probe.answers_with(
          input, days > 1 ? std::floor(cell) + static_cast<double>(day) * 8 / 7 : cell);
      for (std::size_t i = 0; i < found.rows; ++i)
        mean += found.values[i * found.columns + output] / static_cast<double>(found.rows * days);
    }
  }
  return effect;
}

}  // namespace rankstream::explaining
