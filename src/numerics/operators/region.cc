#include "numerics/operators/region.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/text.h"
#include "linalg/factorize.h"

namespace rankstream::operators {
namespace {

// No corner of a cell with these half-widths is further from its middle.
double cell_radius(const Matrix& gram, const std::vector<double>& halves) {
  double square = 0;
  for (std::size_t i = 0; i < gram.rows; ++i) {
    for (std::size_t j = 0; j < gram.rows; ++j)
      square += std::abs(gram(i, j)) * halves[i] * halves[j];
  }
  return std::sqrt(square);
}

Matrix checked_gram(const Matrix& anchors) {
  Matrix gram = linalg::gram(linalg::Block(anchors).t());
  Matrix angles = gram;
  for (std::size_t i = 0; i < gram.rows; ++i) {
    for (std::size_t j = 0; j < gram.rows; ++j)
      angles(i, j) /= std::sqrt(gram(i, i)) * std::sqrt(gram(j, j));
  }
  if (!std::isfinite(linalg::length(angles.values)) || linalg::eigenvalues(angles).back() < 1e-10) {
    refuse(
        "The box's directions are zero or linearly dependent. Leave out those that add nothing.");
  }
  return gram;
}

}  // namespace

Region::Region(Layout layout) : layout_(std::move(layout)), squares_(layout_.anchors.rows) {
  const std::size_t count = squares_.size();
  for (std::size_t j = 0; j < count; ++j)
    squares_[j] = std::pow(linalg::length(linalg::row(layout_.anchors, j)), 2);
  if (!layout_.box) return;
  gram_ = checked_gram(layout_.anchors);
  inverse_ = {count, count};
  for (std::size_t j = 0; j < count; ++j) inverse_(j, j) = 1;
  linalg::PositiveSolver(gram_, 1e-18).solve(inverse_.values.data(), count);
  if (layout_.grid.empty()) return;
  std::vector<double> halves(count);
  for (std::size_t j = 0; j < count; ++j)
    halves[j] = layout_.radius / static_cast<double>(layout_.grid[j]);
  delta_ = cell_radius(gram_, halves);
}

Region::Layout Region::outline(const Box& box) {
  Layout layout{box.center, {box.directions.size(), box.center.values.size()}, true, box.radius};
  for (std::size_t j = 0; j < box.directions.size(); ++j)
    std::ranges::copy(box.directions[j].values, &layout.anchors(j, 0));
  return layout;
}

std::vector<double> Region::net_for(const Layout& box, double delta) {
  const Matrix gram = checked_gram(box.anchors);
  std::vector<double> counts(gram.rows);
  for (std::size_t j = 0; j < gram.rows; ++j) counts[j] = 1 / std::sqrt(gram(j, j));
  const double scale = delta / cell_radius(gram, counts);
  for (double& count : counts) count = std::max(std::ceil(box.radius / (scale * count)), 1.0);
  return counts;
}

double Region::extent() const {
  if (layout_.box) return cell_radius(gram_, std::vector<double>(gram_.rows, layout_.radius));
  return std::sqrt(std::ranges::max(squares_)) + layout_.radius;
}

void Region::coordinates_of(std::size_t node, std::span<double> t) const {
  if (layout_.grid.empty()) {
    std::ranges::copy(linalg::row(layout_.listed, node), t.begin());
    return;
  }
  for (std::size_t j = t.size(); j-- > 0; node /= layout_.grid[j]) {
    const auto cell = static_cast<double>(node % layout_.grid[j]);
    t[j] = layout_.radius * ((2 * cell + 1) / static_cast<double>(layout_.grid[j]) - 1);
  }
}

std::vector<double> Region::node(std::size_t node, std::vector<double> origin,
                                 const Matrix& steps) const {
  if (!layout_.box) {
    linalg::mix(1, origin, 1, linalg::row(steps, node));
    return origin;
  }
  std::vector<double> t(steps.rows);
  coordinates_of(node, t);
  for (std::size_t j = 0; j < t.size(); ++j) linalg::mix(1, origin, t[j], linalg::row(steps, j));
  return origin;
}

InnerProducts Region::inner_products(const Matrix& point) const {
  const Matrix away = linalg::difference(point, layout_.center);
  const double square = linalg::inner(away.values, away.values);
  InnerProducts found{std::vector<double>(squares_.size()), square,
                      1e-13 * square + 1e-28 * linalg::inner(point.values, point.values)};
  linalg::apply(layout_.anchors, away.values, found.along);
  return found;
}

Region::Place Region::locate(const InnerProducts& inner_products) const {
  const std::vector<double>& along = inner_products.along;
  const auto root = [&](double square) {
    return square <= inner_products.rounding ? 0 : std::sqrt(square);
  };
  if (!layout_.box) {
    double least = squares_[0] - 2 * along[0];
    for (std::size_t j = 1; j < along.size(); ++j)
      least = std::min(least, squares_[j] - 2 * along[j]);
    return {{}, std::max(root(inner_products.square + least) - layout_.radius, 0.0)};
  }
  const double radius = layout_.radius;
  std::vector<double> t(along.size());
  linalg::apply(inverse_, along, t);
  bool moving = std::ranges::any_of(t, [&](double value) { return std::abs(value) > radius; });
  for (double& value : t) value = std::clamp(value, -radius, radius);
  constexpr int most_rounds = 1000;
  for (int round = 0; moving && round < most_rounds; ++round) {  // Coordinate descent.
    moving = false;
    for (std::size_t j = 0; j < t.size(); ++j) {
      const double best =
          std::clamp(t[j] + (along[j] - linalg::inner(linalg::row(gram_, j), t)) / gram_(j, j),
                     -radius, radius);
      moving = moving || std::abs(best - t[j]) > 1e-12 * radius;
      t[j] = best;
    }
  }
  double square = inner_products.square;
  for (std::size_t j = 0; j < t.size(); ++j)
    square += t[j] * (linalg::inner(linalg::row(gram_, j), t) - 2 * along[j]);
  return {std::move(t), root(square)};
}

double Region::square_between(std::span<const double> a, std::span<const double> b) const {
  double square = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (std::size_t j = 0; j < a.size(); ++j)
      square += gram_(i, j) * (a[i] - b[i]) * (a[j] - b[j]);
  }
  return std::max(square, 0.0);
}

// The nodes in the smallest block of cells that holds the ball of radius 2 delta.
std::vector<Neighbour> Region::nearby_in_net(std::span<const double> t) const {
  const Shape& grid = layout_.grid;
  Shape first(t.size());
  Shape counts(t.size());
  for (std::size_t j = 0; j < t.size(); ++j) {
    const auto cells = static_cast<double>(grid[j]);
    const double middle = (t[j] / layout_.radius + 1) * cells / 2 - 0.5;
    const double reach = delta_ * std::sqrt(inverse_(j, j)) * cells / layout_.radius;
    const auto cell = [&](double place) {
      return place > 0 ? static_cast<std::size_t>(std::min(place, cells - 1)) : 0;
    };
    first[j] = cell(std::ceil(middle - reach));
    counts[j] = std::max(cell(std::floor(middle + reach)), first[j]) - first[j] + 1;
  }
  std::vector<Neighbour> found;
  std::vector<double> other(t.size());
  Shape index(t.size());
  do {
    std::size_t node = 0;
    for (std::size_t j = 0; j < t.size(); ++j) node = node * grid[j] + first[j] + index[j];
    coordinates_of(node, other);
    found.push_back({node, std::sqrt(square_between(t, other))});
  } while (advance_index(index, counts));
  return found;
}

std::vector<Neighbour> Region::distances(const InnerProducts& inner_products,
                                         const Place& place) const {
  std::vector<Neighbour> found(layout_.nodes);
  std::vector<double> other(place.coordinates.size());
  for (std::size_t node = 0; node < found.size(); ++node) {
    if (layout_.box) coordinates_of(node, other);
    const double square =
        layout_.box ? square_between(place.coordinates, other)
                    : inner_products.square - 2 * inner_products.along[node] + squares_[node];
    found[node] = {node, std::sqrt(std::max(square, 0.0))};
  }
  return found;
}

std::vector<Neighbour> Region::weights(const InnerProducts& inner_products, const Place& place,
                                       std::optional<double> offset) const {
  std::vector<Neighbour> near = layout_.grid.empty() || offset ? distances(inner_products, place)
                                                               : nearby_in_net(place.coordinates);
  const double reach =
      2 * std::max({delta_, std::ranges::min(near, {}, &Neighbour::value).value, 1e-300});
  if (!offset) std::erase_if(near, [&](const Neighbour& node) { return node.value >= reach; });
  double sum = 0;
  for (Neighbour& node : near)
    sum += node.value = offset ? 1 / (node.value + *offset) : std::pow(1 - node.value / reach, 2);
  for (Neighbour& node : near) node.value /= sum;
  return near;
}

}  // namespace rankstream::operators
