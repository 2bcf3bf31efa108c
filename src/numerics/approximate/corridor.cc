#include "numerics/approximate/corridor.h"

#include <algorithm>
#include <array>

namespace rankstream::approximation {
namespace {

struct Vertex {
  double x = 0;
  double y = 0;
  std::size_t gate = 0;
};

struct Line {
  Vertex from;
  Vertex to;

  [[nodiscard]] double slope() const { return (to.y - from.y) / (to.x - from.x); }
  [[nodiscard]] double at(double x) const { return to.y + slope() * (x - to.x); }
};

// Above 0 if c lies above the line from a to b.
double turn(const Vertex& a, const Vertex& b, const Vertex& c) {
  return (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x);
}

// The lines that pass above every vertex of the floor (side 0) and below those of the ceiling (1).
// Only the two convex hulls matter, and of the lines only the two extremes.
class FeasibleLines {
 public:
  // The line that gets furthest toward `side`; it rests on the other side, and then on this one.
  [[nodiscard]] const std::optional<Line>& extreme(std::size_t side) const {
    return extremes_[side];
  }

  [[nodiscard]] bool blocks(std::size_t side, const Vertex& vertex) const {
    const auto& away = extremes_[1 - side];
    return away && sign(side) * turn(away->from, away->to, vertex) < 0;
  }

  // Turns the extreme line to pass a vertex that lies past all that were added.
  void aim(std::size_t side, const Vertex& vertex) {
    const std::vector<Vertex>& other = hulls_[1 - side];
    std::optional<Line>& line = extremes_[side];
    if (other.empty() || (line && sign(side) * turn(line->from, line->to, vertex) >= 0)) return;
    std::size_t& rest = starts_[1 - side];
    while (rest + 1 < other.size() && sign(side) * turn(other[rest], vertex, other[rest + 1]) >= 0)
      ++rest;
    line = {other[rest], vertex};
  }

  void add(std::size_t side, const Vertex& vertex) {
    std::vector<Vertex>& hull = hulls_[side];
    while (hull.size() > starts_[side] + 1 &&
           sign(side) * turn(hull[hull.size() - 2], hull.back(), vertex) <= 0)
      hull.pop_back();
    hull.push_back(vertex);
  }

  void clear() {
    for (std::vector<Vertex>& hull : hulls_) hull.clear();
    starts_ = {};
    extremes_ = {};
  }

 private:
  static double sign(std::size_t side) { return side == 1 ? 1 : -1; }

  std::array<std::vector<Vertex>, 2> hulls_;
  std::array<std::size_t, 2> starts_{};
  std::array<std::optional<Line>, 2> extremes_;
};

// The last stretch of a link that sees furthest, from where it grazes one side to where it hits the
// other. The next link must cross it.
struct Window {
  Line line;
  double end = 0;
  bool grazes_ceiling = false;
};

model::Polyline join(const std::vector<Gate>& gates, std::vector<Window> links) {
  model::Polyline path{{gates[0].x}, {links[0].line.at(gates[0].x)}};
  for (std::size_t k = 0; k + 1 < links.size(); ++k) {
    const Line& line = links[k].line;
    const Line& next = links[k + 1].line;
    const double before = next.at(line.to.x) - line.to.y;
    const double after = next.at(links[k].end) - line.at(links[k].end);
    const double share = before == after ? 0 : std::clamp(before / (before - after), 0.0, 1.0);
    const double x = line.to.x + share * (links[k].end - line.to.x);
    if (x <= path.x.back() || x >= gates.back().x) continue;
    path.x.push_back(x);
    path.y.push_back(line.at(x));
  }
  path.x.push_back(gates.back().x);
  path.y.push_back(links.back().line.at(gates.back().x));
  return path;
}

double crossing(const Line& line, const Vertex& from, const Vertex& to) {
  const double before = from.y - line.at(from.x);
  const double share = std::clamp(before / (before - to.y + line.at(to.x)), 0.0, 1.0);
  return from.x + (share > 0 ? share : 0) * (to.x - from.x);
}

// Of every link but the last, which may be any of `lines`. Nothing if there would be over `most`.
std::optional<std::vector<Window>> find_windows(const std::vector<Gate>& gates, bool joined,
                                                std::size_t most, FeasibleLines& lines) {
  const auto vertex = [&](std::size_t side, std::size_t i) {
    return Vertex{gates[i].x, side == 1 ? gates[i].high : gates[i].low, i};
  };
  std::vector<Window> links;
  for (std::size_t i = 0; i < gates.size(); ++i) {
    for (const std::size_t side : {0, 1}) {
      if (!lines.blocks(side, vertex(side, i))) continue;
      if (links.size() + 1 >= most) return std::nullopt;
      const Line line = *lines.extreme(1 - side);
      const double end = joined ? crossing(line, vertex(side, i - 1), vertex(side, i)) : gates[i].x;
      links.push_back({line, end, side == 0});

      lines.clear();
      for (std::size_t j = line.to.gate; j < i; ++j) lines.add(1 - side, vertex(1 - side, j));
      if (end > gates[i - 1].x && end < gates[i].x) {
        lines.aim(side, {end, line.at(end), i - 1});
        lines.add(side, {end, line.at(end), i - 1});
      } else if (end < gates[i].x) {
        lines.add(side, vertex(side, i - 1));
      }
      break;
    }
    for (const std::size_t side : {0, 1}) lines.aim(side, vertex(side, i));
    for (const std::size_t side : {0, 1}) lines.add(side, vertex(side, i));
  }
  return links;
}

}  // namespace

std::vector<Reach> longest_reaches(const std::vector<Gate>& gates, bool joined) {
  FeasibleLines lines;
  const std::vector<Window> links =
      find_windows(gates, joined, gates.size() + 1, lines).value_or(std::vector<Window>());
  std::vector<Reach> reaches;
  reaches.reserve(links.size());
  for (const auto& [line, end, ceiling] : links)
    reaches.push_back({line.from.x, line.to.x, end, ceiling});
  return reaches;
}

std::optional<model::Polyline> fewest_pieces(const std::vector<Gate>& gates, std::size_t most) {
  FeasibleLines lines;
  std::optional<std::vector<Window>> found = find_windows(gates, true, most, lines);
  if (!found) return std::nullopt;
  std::vector<Window>& links = *found;
  const Line one = lines.extreme(0) ? *lines.extreme(0) : *lines.extreme(1);
  const Line other = lines.extreme(1).value_or(one);
  const auto between = [&](double x) { return Vertex{x, (one.at(x) + other.at(x)) / 2}; };
  links.push_back(
      {{between(links.empty() ? gates[0].x : links.back().line.to.x), between(gates.back().x)}});
  return join(gates, std::move(links));
}

// Each weight aims at the next vertex from where the rounded ones before it really lead.
std::vector<Layer> relu_layers(const model::Polyline& line, Precision precision) {
  using Wide = long double;
  const auto rounded = [&](Wide value) {
    return model::stored_as(precision, static_cast<double>(value));
  };
  if (line.pieces() == 1) {
    const double slope = rounded(line.slope(0));
    return {{1, 1, {slope}, {rounded(line.y[0] - Wide{slope} * line.x[0])}}};
  }
  std::vector<double> places;
  for (const double x : line.x) {
    double place = rounded(x);
    if (places.empty() && place > x)
      place = std::nextafter(static_cast<float>(place), -std::numeric_limits<float>::infinity());
    if (places.empty() || place > places.back()) places.push_back(place);
  }
  if (places.size() == 1) places.push_back(line.x.back());
  const std::size_t units = places.size() - 1;
  Layer hinges{1, units, std::vector<double>(units, 1), {}, Activation::relu};
  Layer sum{units, 1, {}, {rounded(line.at(places[0]))}};
  Wide value = sum.bias[0];
  Wide slope = 0;
  for (std::size_t i = 0; i < units; ++i) {
    const Wide width = Wide{places[i + 1]} - places[i];
    hinges.bias.push_back(-places[i]);
    sum.weight.push_back(rounded((line.at(places[i + 1]) - value) / width - slope));
    slope += sum.weight.back();
    value += slope * width;
  }
  return {hinges, sum};
}

}  // namespace rankstream::approximation
