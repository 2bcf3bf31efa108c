#include "approximate/sampler.h"

#include "approximate/singularities.h"

namespace rankstream::approximation {
namespace {

constexpr double finest_share = 2e-4;  // Of the tolerance, for a chord's error.
constexpr std::size_t most_stretches = 2'000'000;

// A part of the domain, with the error of its chord if that falls with the square of its width.
struct Stretch {
  Interval range;
  double curved = 0;
};

class Splitter {
 public:
  Splitter(const Specification& task, double tolerance) : task_(task), tolerance_(tolerance) {}

  void cover(Interval range) {
    task_.monitor.require({"sampling", stretches.size()});
    const Cell cell{1, {range}};
    const auto [curved, any] =
        task_.function->is_formula() ? bound_chord(cell) : probe_chord(range);
    if (any <= finest_share * tolerance_ || curved <= tolerance_ ||
        side_to_cut(cell, task_.whole(), 0x1p-80) > 0) {
      stretches.push_back({range, curved <= tolerance_ ? curved : 0});
      if (stretches.size() > most_stretches)
        refuse(
            "The function would need over a million pieces. Raise the tolerance, or narrow the "
            "domain.");
      return;
    }
    for (const Cell& half : halves(cell, 0)) cover(half.sides[0]);
  }

  std::vector<Stretch> stretches;

 private:
  // From the second derivative, and from anything.
  [[nodiscard]] std::pair<double, double> bound_chord(const Cell& cell) const {
    const Jet jet = task_.function->enclose(cell, 2);
    if (!jet.value.is_finite()) return {unbounded, unbounded};
    const double width = cell.sides[0].width();
    const double size = task_.claim.relative ? jet.value.least() : 1;
    return {jet.bend[0].most() * width * width / 8 / size,
            std::fmin(jet.value.width(), jet.slope[0].width() * width / 4) / size};
  }

  [[nodiscard]] std::pair<double, double> probe_chord(Interval range) const {
    const auto at = [&](double share) {
      return task_.function->value(
          std::array{share == 1 ? range.hi : range.lo + share * range.width()});
    };
    const double left = at(0);
    const double right = at(1);
    double worst = 0;
    for (const double share : {0.21, 0.5, 0.83})
      worst = std::max(worst, std::abs(at(share) - left - share * (right - left)));
    const double size = task_.claim.relative ? std::min(std::abs(left), std::abs(right)) : 1;
    return {2 * worst / size, unbounded};
  }

  const Specification& task_;
  double tolerance_;
};

}  // namespace

Curve sample_curve(const Specification& task, double tolerance, double ramp,
                   std::vector<double> marks) {
  const Interval whole = task.whole().sides[0];
  constexpr int blind_cuts = 1024;
  for (int k = 1; k < blind_cuts && !task.function->is_formula(); ++k)
    marks.push_back(whole.lo + whole.width() * k / blind_cuts);
  std::ranges::sort(marks);
  Splitter splitter(task, tolerance);
  double start = whole.lo;
  const auto cover_to = [&](double end) {
    for (const double mark : marks) {
      if (mark > start && mark < end) splitter.cover({std::exchange(start, mark), mark});
    }
    if (end > start) splitter.cover({start, end});
  };
  for (const Jump& jump : task.jumps) {
    const bool at_edge = jump.place.lo <= whole.lo;  // One point has no weight in an integral.
    if (jump.place.lo >= start) cover_to(jump.place.lo);
    start = std::max(start, jump.place.hi + (at_edge ? 0 : ramp));
  }
  cover_to(whole.hi);
  if (splitter.stretches.empty())
    refuse("The function jumps too often to be bridged. Narrow the domain.");

  const double cuts = std::max(1e6 / static_cast<double>(splitter.stretches.size()), 4.0);
  Curve curve{.chord_error = std::max(finest_share, 1 / (cuts * cuts)) * tolerance};
  for (const auto& [range, curved] : splitter.stretches) {
    task.monitor.require({"sampling", curve.x.size()});
    const auto count =
        static_cast<int>(std::max(std::ceil(std::sqrt(curved / curve.chord_error)), 1.0));
    for (int k = 0; k <= count; ++k) {
      const double x = k == count ? range.hi : range.lo + range.width() * k / count;
      if (!curve.x.empty() && x <= curve.x.back()) continue;
      curve.x.push_back(x);
      curve.y.push_back(task.function->value({&x, 1}));
    }
  }
  curve.x.front() = whole.lo;
  curve.x.back() = whole.hi;
  return curve;
}

}  // namespace rankstream::approximation
