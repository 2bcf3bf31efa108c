#include "numerics/approximate/sampler.h"

#include <numeric>
#include <utility>

#include "core/text.h"
#include "numerics/approximate/singularities.h"

namespace rankstream::approximation {
namespace {

constexpr double finest_share = 2e-4;  // Of the tolerance, for a chord's error.
// A stretch is halved until its chord is within the tolerance. It then holds over a third of a
// piece, unless its bounds are loose.
constexpr std::size_t stretches_per_piece = 3;

// A part of the domain. The error of its chord is at most the sum of these two.
struct Stretch {
  Interval range;
  double curved = 0;  // This falls with the square of the width.
  double ripple = 0;  // This need not.
  double needed = 1;  // If it must be cut: into about how many parts, at most.
};

class Splitter {
 public:
  Splitter(const Specification& task, const Sampling& sampling)
      : task_(task),
        tolerance_(sampling.tolerance),
        half_width_(task.claim.side == Side::both ? tolerance_ : tolerance_ / 2),
        most_(sampling.most),
        most_ripple_(half_width_ / 8) {}

  // Most functions are done before it pays to ask whether the work would ever end.
  std::vector<Stretch> cover(const std::vector<Interval>& ranges) && {
    constexpr std::size_t quick = 10000;
    if (cover_within(ranges, quick + ranges.size())) return std::move(stretches_);
    const std::size_t limit = stretches_per_piece * std::max(most_, 10 * quick);
    Census found = census(ranges);
    if (found.stretches > static_cast<double>(limit)) {
      most_ripple_ = 0.9 * half_width_;
      found = census(ranges);
    }
    if (found.pieces > static_cast<double>(most_)) {
      refuse("The function would need about {:.2g} pieces, {}, or narrow the domain.", found.pieces,
             most_ < most_pieces
                 ? "whose rounding in float32 alone would pass the tolerance. Raise it, use float64"
                 : fmt::format("past the limit of {}. Raise the tolerance", most_pieces));
    }
    if (found.stretches > static_cast<double>(limit) || !cover_within(ranges, limit)) {
      refuse(
          "Near {} = {:.6g} the formula changes too quickly, or its bounds are too loose, for "
          "pieces to be placed. Raise the tolerance, narrow the domain, or write it so that no "
          "large terms cancel.",
          printable(task_.domain[0].name), found.densest);
    }
    // So many stretches are often those of a nearly straight function whose bounds are loose. They
    // then need few points each, and the proof would find a place that needed more.
    constexpr double loose = 1000;
    for (Stretch& stretch : stretches_) {
      if (found.pieces * 10 < found.stretches && loose * sag(stretch.range) < stretch.curved)
        stretch.curved /= loose;
    }
    return std::move(stretches_);
  }

 private:
  struct Census {
    double stretches = 0;
    double pieces = 0;
    double densest = 0;
  };

  bool cover_within(const std::vector<Interval>& ranges, std::size_t limit) {
    stretches_.clear();
    return std::ranges::all_of(ranges, [&](Interval range) { return split(range, limit, true); });
  }

  // A ripple is put up with only if a few more cuts do not resolve it, as they do a root's.
  bool split(Interval range, std::size_t limit, bool may_ripple) {
    task_.monitor.require({"sampling", stretches_.size()});
    if (stretches_.size() >= limit) return false;
    const Stretch stretch = examine(range);
    if (stretch.ripple == 0) {
      stretches_.push_back(stretch);
      return true;
    }
    const auto [lower, upper] = halves({1, {range}}, 0);
    if (!may_ripple || stretch.ripple > most_ripple_)
      return split(lower.sides[0], limit, may_ripple) && split(upper.sides[0], limit, may_ripple);
    constexpr std::size_t few = 128;
    const std::size_t before = stretches_.size();
    if (!split(lower.sides[0], before + few, false) ||
        !split(upper.sides[0], before + few, false)) {
      stretches_.resize(before);
      stretches_.push_back(stretch);
    }
    return true;
  }

  struct Sample {
    Stretch stretch;
    double weight = 1;
  };

  // One of two neighbours stands for both, unless one is far harder. A function's whole difficulty
  // may lie in one stretch, as that of sin(1/x) does.
  static void thin_out(std::vector<Sample>& level, Random& random) {
    constexpr std::size_t wide = 256;
    for (double alike = 2; level.size() > wide; alike *= alike) {
      std::vector<Sample> kept;
      for (std::size_t i = 0; i < level.size(); ++i) {
        kept.push_back(level[i]);
        if (i + 1 == level.size()) break;
        const auto [easier, harder] =
            std::minmax(level[i].stretch.needed, level[i + 1].stretch.needed);
        if (harder > alike * easier) continue;
        const double both = level[i].weight + level[i + 1].weight;
        ++i;
        if (static_cast<double>(random.bits() % 1024) < 1024 * level[i].weight / both)
          kept.back() = level[i];
        kept.back().weight = both;
      }
      level = std::move(kept);
    }
  }

  // Estimates what `split` would find, from a sample of each level of its tree.
  [[nodiscard]] Census census(const std::vector<Interval>& ranges) const {
    Random random(0, Stream::points);
    Census found;
    std::vector<Sample> level;
    const auto visit = [&](Interval range, double weight) {
      const Stretch stretch = examine(range);
      if (stretch.ripple > most_ripple_) {
        level.push_back({stretch, weight});
        return;
      }
      found.stretches += weight;
      found.densest = range.middle();
      if (stretch.curved > 0) found.pieces += weight * std::sqrt(sag(range) / half_width_ / 2);
    };
    for (const Interval range : ranges) visit(range, 1);
    while (!level.empty()) {
      task_.monitor.require({"sampling"});
      thin_out(level, random);
      for (const auto& [stretch, weight] : std::exchange(level, {})) {
        for (const Cell& half : halves({1, {stretch.range}}, 0)) visit(half.sides[0], weight);
      }
    }
    return found;
  }

  // With no ripple if it need not, or cannot, be cut.
  [[nodiscard]] Stretch examine(Interval range) const {
    const Cell cell{1, {range}};
    Stretch best =
        task_.function->is_formula() ? bound_chord(cell) : within(range, 2 * sag(range), 0);
    if (best.ripple <= finest_share * tolerance_ || side_to_cut(cell, task_.whole(), 0x1p-80) > 0)
      best.ripple = 0;
    return best;
  }

  [[nodiscard]] Stretch within(Interval range, double curved, double ripple) const {
    return curved <= tolerance_ ? Stretch{range, curved, ripple} : Stretch{range, 0, unbounded};
  }

  [[nodiscard]] Stretch bound_chord(const Cell& cell) const {
    const Interval range = cell.sides[0];
    const Jet jet = task_.function->enclose(cell, 2);
    if (!jet.value.is_finite()) return {range, 0, unbounded, unbounded};
    const double size = task_.claim.relative ? jet.value.least() : 1;
    const auto curved = [&](const Jet& of) {
      return of.bend[0].most() * range.width() * range.width() / 8 / size;
    };
    if (curved(jet) <= tolerance_) return {range, curved(jet)};
    const Stretch plain{
        range, 0, std::fmin(jet.value.width(), jet.slope[0].width() * range.width() / 4) / size,
        std::sqrt(curved(jet) / tolerance_)};
    const auto family = is_rough(jet, cell) ? task_.function->smoothed(cell) : std::nullopt;
    if (!family || !family->over_cell.value.is_finite()) return plain;
    const Jet& at = family->at_middle;
    const Stretch smooth =
        within(range, curved(family->over_cell),
               (at.value.width() + at.slope[0].width() * range.width() / 2) / size);
    return smooth.ripple < plain.ripple ? smooth : plain;
  }

  // The chord's error, going by three points.
  [[nodiscard]] double sag(Interval range) const {
    const auto at = [&](double share) {
      return task_.function->value(
          std::array{share == 1 ? range.hi : range.lo + share * range.width()});
    };
    const double left = at(0);
    const double right = at(1);
    double worst = 0;
    for (const double share : {0.21, 0.5, 0.83})
      worst = std::max(worst, std::abs(at(share) - left - share * (right - left)));
    return worst / (task_.claim.relative ? std::min(std::abs(left), std::abs(right)) : 1);
  }

  const Specification& task_;
  double tolerance_;
  double half_width_;
  std::size_t most_;
  double most_ripple_;
  std::vector<Stretch> stretches_;
};

// The domain without its ramps, cut at the marks.
std::vector<Interval> first_ranges(const Specification& task, Sampling& sampling) {
  const Interval whole = task.whole().sides[0];
  constexpr int blind_cuts = 1024;
  for (int k = 1; k < blind_cuts && !task.function->is_formula(); ++k)
    sampling.marks.push_back(whole.lo + whole.width() * k / blind_cuts);
  std::ranges::sort(sampling.marks);
  std::vector<Interval> ranges;
  double start = whole.lo;
  const auto cover_to = [&](double end) {
    for (const double mark : sampling.marks) {
      if (mark > start && mark < end) ranges.emplace_back(std::exchange(start, mark), mark);
    }
    if (end > start) ranges.emplace_back(start, end);
  };
  for (const Jump& jump : task.jumps) {
    const bool at_edge = jump.place.lo <= whole.lo;  // One point has no weight in an integral.
    if (jump.place.lo >= start) cover_to(jump.place.lo);
    start = std::max(start, jump.place.hi + (at_edge ? 0 : sampling.ramp));
  }
  cover_to(whole.hi);
  if (ranges.empty()) refuse("The function jumps too often to be bridged. Narrow the domain.");
  return ranges;
}

}  // namespace

Curve sample_curve(const Specification& task, Sampling sampling) {
  const std::vector<Stretch> stretches =
      Splitter(task, sampling).cover(first_ranges(task, sampling));
  const double cuts = std::max(1e6 / static_cast<double>(stretches.size()), 4.0);
  Curve curve{.chord_error = std::max(finest_share, 1 / (cuts * cuts)) * sampling.tolerance};
  const bool ripples = std::ranges::max(stretches, {}, &Stretch::ripple).ripple > 0;
  for (const auto& [range, curved, ripple, needed] : stretches) {
    task.monitor.require({"sampling", curve.x.size()});
    const auto count =
        static_cast<int>(std::max(std::ceil(std::sqrt(curved / curve.chord_error)), 1.0));
    for (int k = 0; k <= count; ++k) {
      const double x = k == count ? range.hi : range.lo + range.width() * k / count;
      if (curve.x.empty() || x > curve.x.back()) {
        curve.x.push_back(x);
        curve.y.push_back(task.function->value({&x, 1}));
      }
      if (!ripples) continue;
      curve.ripple.resize(curve.x.size());
      curve.ripple.back() = std::max(curve.ripple.back(), ripple);
    }
  }
  curve.x.front() = task.domain[0].lower;
  curve.x.back() = task.domain[0].upper;
  return curve;
}

Curve sorted_rows(const Rows& table) {
  std::vector<std::size_t> order(table.y.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](std::size_t i) { return std::pair(table.x.values[i], table.y[i]); });
  Curve curve;
  for (const std::size_t i : order) {
    curve.x.push_back(table.x.values[i]);
    curve.y.push_back(table.y[i]);
  }
  return curve;
}

}  // namespace rankstream::approximation
