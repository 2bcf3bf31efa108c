#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "pages/axis.h"

/// Plots as HTML figures with inline SVG. All their texts are escaped here.
namespace rankstream::pages {

enum class Colour { blue, orange, green, grey };

struct Series {
  enum class Mark {
    line,
    dashes,
    dots,
    dotted_line,
    band,    ///< Between `y` and `upper`.
    level,   ///< Across the chart, at the one `y`.
    post,    ///< Up the chart, at the one `x`.
    specks,  ///< Small dots.
  };

  std::string name = {};
  Mark mark = Mark::line;
  Colour colour = Colour::blue;
  std::vector<double> x = {};  ///< If empty, the positions from `first`.
  std::vector<double> y = {};
  std::vector<double> upper = {};
  std::size_t first = 0;
};

struct Label {
  std::string text = {};
  Axis::Kind kind = Axis::Kind::linear;
};

struct Chart {
  std::string title = {};
  std::string caption = {};
  Label x = {};
  Label y = {};
  std::vector<Series> series = {};
};

/// A dashed line at the tolerance.
[[nodiscard]] Series tolerance_line(double tolerance, std::string name = "tolerance");

/// Long lines are thinned to their highs and lows, so that no spike is lost.
[[nodiscard]] std::string figure(const Chart& chart);

struct Bar {
  std::string name = {};
  double length = 0;
};

/// Named bars, one below the other.
[[nodiscard]] std::string bar_figure(const std::string& title, const std::string& caption,
                                     const std::vector<Bar>& bars);

/// The chart's one series is the corners of a square grid, with `values` as colours, x running
/// first.
[[nodiscard]] std::string colour_map(const Chart& chart, const std::vector<double>& values);

}  // namespace rankstream::pages
