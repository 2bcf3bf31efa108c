#include "numerics/approximate/profile.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/random.h"
#include "model/exact.h"
#include "numerics/approximate/formula_function.h"

namespace rankstream::approximation {
namespace {

// As many as the network evaluates in a fraction of a second.
std::size_t affordable_points(const Network& network) {
  std::size_t weights = 1;
  for (const Layer& layer : network.layers()) weights += layer.weight.size();
  return std::clamp<std::size_t>(100'000'000 / weights, 256, 20'000);
}

void add_network(const Network& network, Profile& profile) {
  profile.network = model::evaluate_closely(network.contents(), profile.points).values;
}

// As shares of the domain's sides.
Matrix spread_points(std::size_t variables, std::size_t most) {
  if (variables > 2) {
    Matrix shares{std::min<std::size_t>(most, 4000), variables};
    Random(0, Stream::points).fill(shares.values);
    for (double& share : shares.values) share = (share + 1) / 2;
    return shares;
  }
  const std::size_t side =
      variables == 1 ? most : std::min(static_cast<std::size_t>(std::sqrt(most)), std::size_t{48});
  Matrix shares{variables == 1 ? side : side * side, variables};
  for (std::size_t i = 0; i < shares.rows; ++i) {
    for (std::size_t j = 0, rest = i; j < variables; ++j, rest /= side)
      shares(i, j) = static_cast<double>(rest % side) / static_cast<double>(side - 1);
  }
  return shares;
}

}  // namespace

std::vector<double> Profile::errors(bool relative) const {
  std::vector<double> found(function.size());
  std::ranges::transform(network, function, found.begin(), [&](double ours, double truth) {
    return (ours - truth) / (relative ? std::abs(truth) : 1);
  });
  return found;
}

std::vector<double> values_of(std::string_view formula, const std::vector<Variable>& domain,
                              const Matrix& points) {
  const FormulaFunction function(parse_formula(formula, domain), domain);
  std::vector<double> values(points.values.size() / domain.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    try {
      values[i] =
          function.value(std::span(points.values).subspan(i * domain.size(), domain.size()));
    } catch (const InputError&) {  // Such as 0/0, which the proof took by its limit.
      values[i] = std::numeric_limits<double>::quiet_NaN();
    }
  }
  return values;
}

Profile profile_of(const Network& network, std::string_view formula) {
  const std::vector<Variable>& domain = network.domain();
  Profile profile{spread_points(domain.size(), affordable_points(network))};
  for (std::size_t k = 0; k < profile.points.values.size(); ++k) {
    const Variable& variable = domain[k % domain.size()];
    profile.points.values[k] = std::lerp(variable.lower, variable.upper, profile.points.values[k]);
  }
  profile.function = values_of(formula, domain, profile.points);
  add_network(network, profile);
  return profile;
}

Profile profile_of(const Network& network, const Dataset& table) {
  const Dataset::Contents& data = table.contents();
  const std::vector<std::size_t> inputs =
      spec::match_columns(network.contents().spec, data.table).inputs;
  const spec::TargetColumns targets = data.target_columns();
  const std::size_t count = std::min(table.rows(), affordable_points(network));
  std::vector<std::vector<double>> rows;
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t place = i * table.rows() / count;
    std::vector<double> row(inputs.size() + 1, targets.table->at(place, targets.columns[0]));
    std::ranges::transform(inputs, row.begin(),
                           [&](std::size_t column) { return data.table.at(place, column); });
    if (std::ranges::all_of(row, [](double cell) { return std::isfinite(cell); }))
      rows.push_back(std::move(row));
  }
  std::ranges::sort(rows);
  Profile profile{.points = {rows.size(), inputs.size()}, .from_table = true};
  for (std::size_t i = 0; i < rows.size(); ++i) {
    std::copy_n(rows[i].begin(), inputs.size(), &profile.points(i, 0));
    profile.function.push_back(rows[i].back());
  }
  add_network(network, profile);
  return profile;
}

}  // namespace rankstream::approximation
