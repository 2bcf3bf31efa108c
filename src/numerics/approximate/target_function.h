#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "core/immovable.h"
#include "numerics/approximate/interval.h"

namespace rankstream::approximation {

inline constexpr std::size_t most_proved_variables = 3;

/// A box of up to three variables.
struct Cell {
  std::size_t size = 1;
  std::array<Interval, most_proved_variables> sides = {};

  [[nodiscard]] Cell middle() const {
    Cell point = *this;
    for (Interval& side : point.sides) side = side.middle();
    return point;
  }
};

/// A function's value and derivatives, each enclosed over a cell. Those that do not exist or were
/// not asked for are `everything`, but slopes across a kink hold the one-sided ones.
struct Jet {
  Interval value = 0;
  std::array<Interval, most_proved_variables> slope = {};
  std::array<Interval, 6> bend = {};  ///< Second derivatives, at pair(i, j).

  /// For j up to i.
  static constexpr std::size_t pair(std::size_t i, std::size_t j) { return i * (i + 1) / 2 + j; }

  static Jet rough(Interval value, Interval slope = everything) {
    return {value,
            {slope, slope, slope},
            {everything, everything, everything, everything, everything, everything}};
  }
};

/// Whether the second derivatives say less of a function on the cell than its range does.
inline bool is_rough(const Jet& jet, const Cell& cell) {
  double remainder = 0;
  for (std::size_t i = 0; i < cell.size; ++i)
    remainder += jet.bend[Jet::pair(i, i)].width() * std::pow(cell.sides[i].width(), 2);
  return !(remainder <= jet.value.width());
}

/// What Taylor's theorem needs on a cell.
struct Expansion {
  Jet at_middle;  ///< Of order 1.
  Jet over_cell;  ///< Of order 2.
};

/// Something that a proof can bound.
class Enclosed : Immovable {
 public:
  virtual ~Enclosed() = default;

  /// With derivatives up to `order`, which is 1 or 2.
  [[nodiscard]] virtual Jet enclose(const Cell& cell, std::size_t order) const = 0;
  /// Of a family of functions, one of which equals this at each point of the cell: a part whose
  /// derivatives say less than its range does is replaced by every constant in that range. So a
  /// tiny term with huge or unknown derivatives does not hide that the rest is smooth.
  [[nodiscard]] virtual std::optional<Expansion> smoothed(const Cell& /*cell*/) const { return {}; }
  /// `whole`, cut where this is known not to be smooth.
  [[nodiscard]] virtual std::vector<Cell> cells(const Cell& whole) const { return {whole}; }
};

/// A place where a function of one variable jumps, between two doubles that lie close together.
struct Jump {
  Interval place;
  double size = 0;
};

/// The function that is approximated.
class TargetFunction : public Enclosed {
 public:
  /// Quick, finite and not rigorous. It takes any number of variables.
  [[nodiscard]] virtual double value(std::span<const double> point) const = 0;
  /// Whether `enclose` knows second derivatives, so that it can say where samples are needed.
  [[nodiscard]] virtual bool is_formula() const = 0;
};

}  // namespace rankstream::approximation
