#pragma once

#include <limits>
#include <string>
#include <vector>

namespace rankstream::pages {

/// Maps values to pixels, over a range that grows to take in what is drawn.
class Axis {
 public:
  enum class Kind { linear, from_zero, whole, whole_from_zero, logarithmic, date };
  struct Tick {
    double pixel;
    std::string text;
  };

  Axis(Kind kind, double first_pixel, double last_pixel);

  /// Whether the value has a place: it is finite, and positive on a logarithmic axis.
  [[nodiscard]] bool admits(double value) const;
  void include(double value);
  /// Call after the last `include`. `margin` is a share of the range, to add at each end.
  void settle(double margin);

  [[nodiscard]] double pixel(double value) const;
  [[nodiscard]] std::vector<Tick> ticks() const;

 private:
  [[nodiscard]] std::vector<Tick> even_ticks(double low, double high) const;
  [[nodiscard]] std::vector<Tick> date_ticks() const;

  Kind kind_;
  double first_pixel_;
  double last_pixel_;
  double low_ = std::numeric_limits<double>::infinity();  ///< Its logarithm, on such an axis.
  double high_ = -std::numeric_limits<double>::infinity();
};

}  // namespace rankstream::pages
