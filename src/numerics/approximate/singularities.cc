#include "numerics/approximate/singularities.h"

#include <fmt/format.h>

#include "io/number.h"

namespace rankstream::approximation {
namespace {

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
      const Interval value = values_on(cell);
      const bool stepped = (formula_.stepped() || formula_.feels_pole()) &&
                           (demands_.continuous || cell.size == 1) && !is_slight(value);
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

  // Two cells that meet at a pole would each see just one side of it, as of atan(1/x).
  [[nodiscard]] Interval values_on(Cell cell) const {
    const Interval value = formula_.enclose(cell, 1).value;
    if (!formula_.met_pole() || !value.is_finite()) return value;
    for (std::size_t i = 0; i < cell.size; ++i) {
      const double reach = 0x1p-20 * cell.sides[i].width();
      cell.sides[i] = tighter(cell.sides[i] + Interval(-reach, reach), whole_.sides[i]);
    }
    return formula_.enclose(cell, 1).value;
  }

  void judge(const Cell& cell, Interval value) {
    const std::vector<double> point = simplest_point(cell);
    if (!value.is_finite() || formula_.feels_pole()) {
      formula_.remove_singularity(cell);
      value = values_on(cell);
      if (!value.is_finite()) {
        formula_.refuse_point(point,
                              "is undefined or unbounded, or its limit could not be found. Narrow "
                              "the domain, or rewrite it, for example over one denominator");
      }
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
      formula_.refuse_point(point,
                            message("jumps by {:.4g}{}, which no continuous network can "
                                    "follow. Give `norm=l1` to bridge it with a ramp",
                                    size, formula_.feels_pole() ? " or swings that far" : ""));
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

double simplest(Interval range) {
  if (range.has(0)) return 0;
  for (int digits = 0; digits < 17; ++digits) {
    const double rounded =
        io::parse_plain_number(fmt::format("{:.{}e}", range.middle(), digits)).value_or(0);
    if (range.has(rounded)) return rounded;
  }
  return range.lo;
}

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
