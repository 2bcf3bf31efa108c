#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/shape.h"
#include "linalg/dense.h"
#include "numerics/approximate/constructions.h"
#include "numerics/approximate/elementary.h"

// The first layer has two hinges at each inner grid line, a ramp's width apart. Along an axis they
// give each cell a trapezoid, and a cell's unit is the sum of its trapezoids, less all but one of
// them. Ramps are powers of two wide and lines lie on their multiples, so every weight is exact,
// and off the ramps the network is exactly the cell's constant.
namespace rankstream::approximation {
namespace {

class Grid final : public Enclosed {
 public:
  Grid(const Specification& task, std::size_t count)
      : task_(task), shape_(task.domain.size(), count) {
    for (const Variable& variable : task.domain) {
      std::vector<double>& lines = lines_.emplace_back();
      for (std::size_t k = 0; k <= count; ++k)
        lines.push_back(std::lerp(variable.lower, variable.upper,
                                  static_cast<double>(k) / static_cast<double>(count)));
    }
    Shape index(shape_.size());
    std::vector<double> middle(shape_.size());
    do {
      for (std::size_t i = 0; i < middle.size(); ++i)
        middle[i] = (lines_[i][index[i]] + lines_[i][index[i] + 1]) / 2;
      values_.push_back(model::stored_as(task.claim.precision, task.function->value(middle)));
    } while (advance_index(index, shape_));
  }

  [[nodiscard]] double mean_error(const Rows& rows) const {
    double sum = 0;
    for (std::size_t k = 0; k < rows.y.size(); ++k)
      sum += std::abs(value_at(linalg::row(rows.x, k)) - rows.y[k]);
    return sum / static_cast<double>(rows.y.size());
  }

  // Chooses the ramps, and returns what they can add to the integral. On them the network is a
  // mixture of the constants and 0.
  double add_ramps(double allowed) {
    const double height = 2 * Interval(std::ranges::min(values_), std::ranges::max(values_)).most();
    const auto inner_lines = static_cast<double>(shape_[0] - 1);
    double added = 0;
    for (std::vector<double>& lines : lines_) {
      const double face = task_.volume() / (lines.back() - lines.front());
      const double widest =
          std::min(allowed / (static_cast<double>(lines_.size()) * height * inner_lines * face),
                   (lines[1] - lines[0]) / 16);
      const double narrowest = std::max(-lines.front(), lines.back()) *
                               (task_.claim.precision == Precision::float32 ? 0x1p-22 : 0x1p-50);
      if (widest < narrowest)
        refuse(
            "The ramps between boxes would be too narrow for this precision. Raise the tolerance, "
            "or use `method=fitted`.");
      const double ramp = ramps_.emplace_back(std::exp2(std::ilogb(widest)));
      for (std::size_t k = 1; k + 1 < lines.size(); ++k)
        lines[k] = std::round(lines[k] / ramp) * ramp;
      added += height * inner_lines * ramp * face * (1 + 1e-12);
    }
    return added;
  }

  [[nodiscard]] std::vector<Layer> layers() const {
    const std::size_t axes = shape_.size();
    const std::size_t inner = shape_[0] - 1;
    if (inner == 0) return {{axes, 1, std::vector<double>(axes), values_}};
    Layer hinges{
        axes, 2 * axes * inner, std::vector<double>(2 * axes * inner * axes), {}, Activation::relu};
    for (std::size_t unit = 0; unit < hinges.outputs; ++unit) {
      const std::size_t axis = unit / (2 * inner);
      hinges.weight[unit * axes + axis] = 1 / ramps_[axis];
      hinges.bias.push_back(-lines_[axis][unit / 2 % inner + 1] / ramps_[axis] -
                            static_cast<double>(unit % 2));
    }
    Layer cells{hinges.outputs,
                values_.size(),
                std::vector<double>(hinges.outputs * values_.size()),
                {},
                Activation::relu};
    Shape index(axes);
    do {
      double* weights = &cells.weight[cells.bias.size() * cells.inputs];
      double& bias = cells.bias.emplace_back(1 - static_cast<double>(axes));
      for (std::size_t axis = 0; axis < axes; ++axis, weights += 2 * inner) {
        const std::size_t k = index[axis];
        if (k == 0) bias += 1;
        if (k > 0) weights[2 * k - 1] = -(weights[2 * k - 2] = 1);
        if (k < inner) weights[2 * k + 1] = -(weights[2 * k] = -1);
      }
    } while (advance_index(index, shape_));
    return {hinges, cells, {values_.size(), 1, values_, {0}}};
  }

  [[nodiscard]] Jet enclose(const Cell& cell, std::size_t /*order*/) const override {
    const std::array corner{cell.sides[0].lo, cell.sides[1].lo, cell.sides[2].lo};
    return {value_at(corner)};
  }

  [[nodiscard]] std::vector<Cell> cells(const Cell& whole) const override {
    std::vector<Cell> all;
    Shape index(shape_.size());
    do {
      Cell& cell = all.emplace_back(whole);
      for (std::size_t i = 0; i < index.size(); ++i)
        cell.sides[i] = {lines_[i][index[i]], lines_[i][index[i] + 1]};
    } while (advance_index(index, shape_));
    return all;
  }

 private:
  [[nodiscard]] double value_at(std::span<const double> point) const {
    std::size_t place = 0;
    for (std::size_t i = 0; i < lines_.size(); ++i) {
      const auto first = lines_[i].begin() + 1;
      place =
          place * shape_[i] +
          static_cast<std::size_t>(std::upper_bound(first, lines_[i].end() - 1, point[i]) - first);
    }
    return values_[place];
  }

  const Specification& task_;
  Shape shape_;
  std::vector<std::vector<double>> lines_;
  std::vector<double> values_;
  std::vector<double> ramps_;
};

}  // namespace

Candidate build_boxes(const Specification& task, const ApproximateOptions& /*options*/) {
  constexpr double most_weights = 3e7;
  const double tolerance = *task.claim.tolerance;
  const auto axes = static_cast<double>(task.domain.size());
  const Rows probes = task.draw(20000, {task.claim.seed, Stream::points});
  std::optional<Candidate> best;
  int failures = 0;
  for (double count = 1; failures < 3; count = std::max(count + 1, std::floor(1.1 * count))) {
    if (std::pow(count, axes) * 2 * axes * (count - 1) > most_weights) {
      if (best) break;
      refuse(
          "Boxes would need over {:.0f} cells along each axis, and over {:.0f} weights. Raise the "
          "tolerance, or use `method=fitted`.",
          count - 1, most_weights);
    }
    Grid grid(task, static_cast<std::size_t>(count));
    if (grid.mean_error(probes) * task.volume() > 0.65 * tolerance) continue;
    const double on_ramps = grid.add_ramps(0.05 * tolerance);
    Candidate made{model::plain_network(grid.layers(), task.claim.precision)};
    made.proof = task.check(made.network, {.stand_in = &grid, .extra = on_ramps});
    if (made.proof.holds) return made;
    if (!best || made.proof.upper < best->proof.upper) best = std::move(made);
    ++failures;
  }
  return std::move(*best);
}

}  // namespace rankstream::approximation
