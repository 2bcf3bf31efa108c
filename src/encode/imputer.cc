#include "encode/imputer.h"

#include <algorithm>
#include <cmath>

#include "linalg/dense.h"

namespace rankstream::encode {

void Imputer::fill(std::span<double> cells) const {
  std::vector<std::size_t> gaps;
  std::vector<double> known(cells.size());
  for (std::size_t j = 0; j < cells.size(); ++j) {
    const Column& own = columns[j];
    if (std::isnan(cells[j])) {
      gaps.push_back(j);
    } else {
      known[j] = (std::clamp(cells[j], own.lowest, own.highest) - own.center) * own.factor;
    }
  }
  const auto row_of = [&](std::size_t a) {
    return std::span(precision).subspan(gaps[a] * cells.size(), cells.size());
  };
  std::vector<double> found(gaps.size());
  std::vector<double> rest(gaps.size());
  for (std::size_t a = 0; a < gaps.size(); ++a) rest[a] = -linalg::inner(row_of(a), known);
  std::vector<double> way = rest;
  std::vector<double> bent(gaps.size());
  for (std::size_t step = 0; step < std::min(steps, gaps.size()); ++step) {
    for (std::size_t a = 0; a < gaps.size(); ++a) {
      bent[a] = 0;
      for (std::size_t b = 0; b < gaps.size(); ++b) bent[a] += row_of(a)[gaps[b]] * way[b];
    }
    const double before = linalg::inner(rest, rest);
    const double length = before / std::max(linalg::inner(way, bent), least_divisor);
    linalg::mix(1, found, length, way);
    linalg::mix(1, rest, -length, bent);
    linalg::mix(linalg::inner(rest, rest) / std::max(before, least_divisor), way, 1, rest);
  }
  for (std::size_t a = 0; a < gaps.size(); ++a) {
    const Column& own = columns[gaps[a]];
    cells[gaps[a]] = std::clamp(own.center + found[a] / own.factor, own.lowest, own.highest);
  }
}

bool Imputer::fills(std::size_t input) const {
  const auto found = std::ranges::find(columns, input, &Column::input);
  return found != columns.end() && found->filled;
}

io::Json Imputer::describe() const {
  io::Json json = io::Json::array();
  for (const Column& c : columns)
    json.push_back(RANKSTREAM_JSON(c.input, c.center, c.factor, c.lowest, c.highest, c.filled));
  return json;
}

void Imputer::add_tensors(io::TensorFile& file) const {
  if (!columns.empty()) file.tensors["precision"] = {{columns.size(), columns.size()}, precision};
}

Imputer Imputer::read(const io::Json& json, const spec::DataSpec& spec,
                      const io::FileReader& file) {
  Imputer imputer;
  for (const io::Json& entry : json) {
    const Column own{io::count_from(entry.at("input")),
                     entry.at("center"),
                     entry.at("factor"),
                     entry.at("lowest"),
                     entry.at("highest"),
                     entry.at("filled")};
    file.require(own.input < spec.inputs.size() &&
                     spec.input(own.input).kind != table::Kind::text && own.factor > 0 &&
                     own.lowest <= own.highest,
                 "the filling of gaps");
    imputer.columns.push_back(own);
  }
  imputer.precision = file.take<double>("precision", {json.size(), json.size()});
  return imputer;
}

}  // namespace rankstream::encode
