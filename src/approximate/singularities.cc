#include "approximate/singularities.h"

#include <fmt/format.h>

#include "io/number.h"

namespace rankstream::approximation {
namespace {

// The number with the fewest digits, which is the one that the user most likely wrote.
double simplest(Interval range) {
  if (range.has(0)) return 0;
  for (int digits = 0; digits < 17; ++digits) {
    const double rounded =
        io::parse_plain_number(fmt::format("{:.{}e}", range.middle(), digits)).value_or(0);
    if (range.has(rounded)) return rounded;
  }
  return range.lo;
}

std::vector<double> simplest_point(const Cell& cell) {
  std::vector<double> point(cell.size);
  for (std::size_t i = 0; i < cell.size; ++i) point[i] = simplest(cell.sides[i]);
  return point;
}

class SingularitySearch {
 public:
  SingularitySearch(FormulaFunction& formula, const Cell& whole, Demands demands)
      : formula_(formula), whole_(whole), demands_(demands) {}

  // In several variables a jump runs along a line, which could be followed forever.
  std::vector<Jump> run(Monitor& monitor) && {
    constexpr std::size_t most_cells = 200000;
    std::vector<Cell> open{whole_};
    for (std::size_t seen = 0; !open.empty() && seen < most_cells; ++seen) {
      monitor.require({"surveying", seen});
      const Cell cell = open.back();
      open.pop_back();
      const Interval value = formula_.enclose(cell, 1).value;
      const bool stepped =
          formula_.stepped() && (demands_.continuous || cell.size == 1) && !is_slight(value);
      if (value.is_finite() && !stepped && (!demands_.nonzero || value.least() > 0)) continue;
      const std::size_t side = side_to_cut(cell, whole_, 0x1p-60);
      if (side == cell.size) {
        judge(cell, value);
        continue;
      }
      const auto [lower, upper] = halves(cell, side);
      open.insert(open.end(), {upper, lower});
    }
    return std::move(jumps_);
  }

 private:
  [[nodiscard]] bool is_slight(Interval value) const {
    if (!demands_.negligible) return value.width() <= 1e-5;
    return value.width() <= *demands_.negligible * (demands_.nonzero ? value.least() : 1);
  }

  // Beside the zero of exp(x) - 1, rounding leaves cells in doubt that do not hold the zero itself.
  void remove_singularity(Interval side) {
    for (const double reach : {0.0, 1e-14, 1e-10, 1e-7, 1e-5}) {
      const Interval near =
          tighter(side + Interval(-reach, reach) * whole_.sides[0].width(), whole_.sides[0]);
      if (formula_.remove_singularity(simplest(near))) return;
    }
  }

  void judge(const Cell& cell, Interval value) {
    const std::vector<double> point = simplest_point(cell);
    if (!value.is_finite()) {
      if (cell.size == 1) remove_singularity(cell.sides[0]);
      value = formula_.enclose(cell, 1).value;
      if (!value.is_finite())
        formula_.refuse_point(point,
                              "is undefined or unbounded, or a part of it is. Narrow the domain");
    }
    if (demands_.nonzero && value.least() == 0) {
      formula_.refuse_point(point,
                            "is 0, or too near it to tell, so no relative error exists. Narrow the "
                            "domain, or leave `relative=true` out");
    }
    if (!is_slight(value)) note_jump(cell, point, value.width());
    // abs(x)/x has a limit on either side, and two cells that meet at the place each see just one.
    if (cell.size > 1 || !is_slight(value)) return;
    const Interval around(std::max(point[0] - cell.sides[0].width(), whole_.sides[0].lo),
                          std::min(point[0] + cell.sides[0].width(), whole_.sides[0].hi));
    value = formula_.enclose({1, {around}}, 1).value;
    if (value.is_finite() && !is_slight(value)) note_jump({1, {around}}, point, value.width());
  }

  void note_jump(const Cell& cell, const std::vector<double>& point, double size) {
    if (demands_.continuous) {
      formula_.refuse_point(point, message("jumps by {:.4g}, which no continuous network can "
                                           "follow. Give `norm=l1` to bridge it with a ramp",
                                           size));
    }
    if (!jumps_.empty() && jumps_.back().place.hi >= cell.sides[0].lo) {
      jumps_.back() = {hull(jumps_.back().place, cell.sides[0]), jumps_.back().size + size};
    } else {
      jumps_.push_back({cell.sides[0], size});
    }
  }

  FormulaFunction& formula_;
  const Cell& whole_;
  Demands demands_;
  std::vector<Jump> jumps_;
};

}  // namespace

std::size_t side_to_cut(const Cell& cell, const Cell& whole, double finest) {
  std::size_t best = cell.size;
  for (std::size_t i = 0; i < cell.size; ++i) {
    const double share = cell.sides[i].width() / whole.sides[i].width();
    if (share <= finest || cell.sides[i].middle() == cell.sides[i].lo) continue;
    best = i;
    finest = share;
  }
  return best;
}

std::array<Cell, 2> halves(const Cell& cell, std::size_t side) {
  std::array both{cell, cell};
  both[0].sides[side].hi = both[1].sides[side].lo = cell.sides[side].middle();
  return both;
}

std::vector<Jump> find_singularities(FormulaFunction& formula, const Cell& whole, Demands demands,
                                     Monitor& monitor) {
  return SingularitySearch(formula, whole, demands).run(monitor);
}

}  // namespace rankstream::approximation
