#include "pages/chart.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/text.h"
#include "pages/markup.h"

namespace rankstream::pages {
namespace {

using Mark = Series::Mark;

constexpr double canvas_width = 520;
constexpr double canvas_height = 300;
constexpr double left = 82;
constexpr double top = 10;
constexpr double bottom = canvas_height - 46;

// From the palette of Okabe and Ito, which colour-blind readers can tell apart.
const char* code_of(Colour colour) {
  constexpr std::array codes{"#0072b2", "#d55e00", "#009e73", "#888"};
  return codes.at(static_cast<std::size_t>(colour));
}

double x_at(const Series& series, std::size_t i) {
  return series.x.empty() ? static_cast<double>(series.first + i) : series.x[i];
}

struct Frame {
  double right;
  Axis x;
  Axis y;

  Frame(const Chart& chart, double right_edge, double margin)
      : right(right_edge), x(chart.x.kind, left, right), y(chart.y.kind, bottom, top) {
    for (const Series& series : chart.series) {
      if (series.mark == Mark::post) x.include(series.x.at(0));
      for (std::size_t i = 0; i < series.y.size(); ++i) {
        if (series.mark != Mark::level) x.include(x_at(series, i));
        y.include(series.y[i]);
      }
      for (const double value : series.upper) y.include(value);
    }
    x.settle(margin / 3);
    y.settle(margin);
  }

  [[nodiscard]] std::string axes(const Chart& chart) const {
    std::string svg;
    for (const auto& [pixel, text] : x.ticks()) {
      svg += fmt::format(
          R"(<path class="grid" d="M{0:.1f} {1}V{2}"/><text x="{0:.1f}" y="{3}" text-anchor="middle">{4}</text>)",
          pixel, top, bottom + 4, bottom + 17, text);
    }
    for (const auto& [pixel, text] : y.ticks()) {
      svg += fmt::format(
          R"(<path class="grid" d="M{1} {0:.1f}H{2}"/><text x="{3}" y="{0:.1f}" dy="4" text-anchor="end">{4}</text>)",
          pixel, left - 4, right, left - 7, text);
    }
    const auto words = [](const Label& label) {
      return escaped(printable(label.text, 60)) +
             (label.kind == Axis::Kind::logarithmic ? " (log scale)" : "");
    };
    return svg +
           fmt::format(
               R"svg(<text class="x-label" x="{}" y="{}">{}</text><text class="y-label" transform="translate(13 {}) rotate(-90)">{}</text>)svg",
               (left + right) / 2, canvas_height - 7, words(chart.x), (top + bottom) / 2,
               words(chart.y));
  }

  // The lowest and the highest point in each column of pixels. A value without a place breaks it.
  [[nodiscard]] std::vector<std::array<double, 2>> trace(const Series& series,
                                                         const std::vector<double>& values) const {
    std::vector<std::array<double, 2>> points;
    const auto column = [&](std::size_t i) { return std::floor(x.pixel(x_at(series, i))); };
    for (std::size_t first = 0, end = 1; first < values.size(); first = end++) {
      if (!y.admits(values[first])) {
        points.push_back({NAN, NAN});
        continue;
      }
      while (end < values.size() && y.admits(values[end]) && column(end) == column(first)) ++end;
      std::size_t low = first;
      std::size_t high = first;
      for (std::size_t i = first; i < end; ++i) {
        if (values[i] < values[low]) low = i;
        if (values[i] > values[high]) high = i;
      }
      points.push_back(
          {x.pixel(x_at(series, std::min(low, high))), y.pixel(values[std::min(low, high)])});
      if (low != high)
        points.push_back(
            {x.pixel(x_at(series, std::max(low, high))), y.pixel(values[std::max(low, high)])});
    }
    return points;
  }

  [[nodiscard]] std::string line(const Series& series) const {
    auto points = trace(series, series.y);
    const auto back = trace(series, series.upper);
    points.insert(points.end(), back.rbegin(), back.rend());
    std::string path;
    bool drawing = false;
    for (const auto& [across, down] : points) {
      if (!std::isnan(across))
        path += fmt::format("{}{:.1f} {:.1f}", drawing ? 'L' : 'M', across, down);
      drawing = !std::isnan(across) || (drawing && series.mark == Mark::band);
    }
    return path;
  }

  // Points that would hide each other are drawn once.
  [[nodiscard]] std::string dots(const Series& series) const {
    std::vector<bool> taken(static_cast<std::size_t>(canvas_width * canvas_height));
    std::string path;
    for (std::size_t i = 0; i < series.y.size(); ++i) {
      if (!y.admits(series.y[i]) || !x.admits(x_at(series, i))) continue;
      const double across = x.pixel(x_at(series, i));
      const double down = y.pixel(series.y[i]);
      const auto cell = static_cast<std::size_t>(std::floor(down / 3) * canvas_width + across / 3);
      if (!taken.at(cell)) path += fmt::format("M{:.1f} {:.1f}h0", across, down);
      taken.at(cell) = true;
    }
    return path;
  }

  [[nodiscard]] std::string path(const Series& series) const {
    switch (series.mark) {
      case Mark::dots:
      case Mark::specks: return dots(series);
      case Mark::post: return fmt::format("M{:.1f} {}V{}", x.pixel(series.x[0]), top, bottom);
      case Mark::level:
        if (!y.admits(series.y[0])) return {};
        return fmt::format("M{} {:.1f}H{}", left, y.pixel(series.y[0]), right);
      default: return line(series);
    }
  }
};

std::string stroke(const Series& series, Mark mark, const std::string& path) {
  constexpr std::array classes{"line", "dashes", "dots", "line",
                               "band", "dashes", "post", "dots crowded"};
  const bool crowded = mark == Mark::dots && series.y.size() > 300;
  return fmt::format(R"(<path class="{}{}" color="{}" d="{}"><title>{}</title></path>)",
                     classes.at(static_cast<std::size_t>(mark)), crowded ? " crowded" : "",
                     code_of(series.colour), path, escaped(series.name));
}

std::string framed(const Chart& chart, const std::string& svg, const std::string& legend,
                   double height = canvas_height) {
  return fmt::format(
      R"(<figure><h2>{0}</h2><svg class="plot" viewBox="0 0 {1} {2}" role="img" aria-label="{0}">{3}</svg>)"
      R"(<div class="legend">{4}</div><figcaption>{5}</figcaption></figure>)"
      "\n",
      escaped(chart.title), canvas_width, height, svg, legend, escaped(chart.caption));
}

// From white to blue at 1, and to orange at -1.
std::string shade(double share) {
  if (!std::isfinite(share)) return "#888";
  const std::array<double, 3> full =
      share < 0 ? std::array{190.0, 70.0, 0.0} : std::array{0.0, 80.0, 150.0};
  std::string code = "#";
  for (const double part : full)
    code += fmt::format("{:02x}", std::lround(255 + std::abs(share) * (part - 255)));
  return code;
}

}  // namespace

Series tolerance_line(double tolerance, std::string name) {
  return {std::move(name), Mark::level, Colour::green, {}, {tolerance}};
}

std::string figure(const Chart& chart) {
  const Frame frame(chart, canvas_width - 24, 0.06);
  std::string svg = frame.axes(chart);
  std::string legend;
  for (const Series& series : chart.series) {
    const std::string path = frame.path(series);
    if (path.empty()) continue;
    svg += stroke(series, series.mark, path);
    const bool lone =
        series.y.size() == 1 && (series.mark == Mark::line || series.mark == Mark::dashes);
    if (lone || (series.mark == Mark::dotted_line && series.y.size() <= 100))
      svg += stroke(series, Mark::dots, frame.dots(series));
    if (series.name.empty()) continue;
    const char* sample =
        series.mark == Mark::dots || series.mark == Mark::specks ? "M12 6h0" : "M0 6H24";
    legend += fmt::format(R"(<span><svg width="24" height="12">{}</svg> {}</span>)",
                          stroke({.colour = series.colour}, series.mark,
                                 series.mark == Mark::band ? "M0 0H24V12H0" : sample),
                          escaped(series.name));
  }
  return framed(chart, svg, legend);
}

std::string bar_figure(const std::string& title, const std::string& caption,
                       const std::vector<Bar>& bars) {
  constexpr double start = 190;
  constexpr double widest = canvas_width - start - 70;
  const double least = std::min(std::ranges::min(bars, {}, &Bar::length).length, 0.0);
  const double longest = std::max(std::ranges::max(bars, {}, &Bar::length).length, 1e-300) - least;
  const double zero = start - widest * least / longest;
  const double step = std::min(canvas_height / static_cast<double>(bars.size()), 30.0);
  std::string svg;
  double y = step / 2;
  for (const auto& [name, length] : bars) {
    const double width = widest * length / longest;
    svg += fmt::format(R"(<text x="{0}" y="{1:.1f}" text-anchor="end">{2}</text>)"
                       R"(<path d="M{3:.1f} {4:.1f}h{5:.1f}v12H{3:.1f}" fill="{6}"/>)"
                       R"(<text x="{7:.1f}" y="{1:.1f}">{8}</text>)",
                       start - 8, y + 4, escaped(printable(name, 26)), zero, y - 6, width,
                       code_of(Colour::blue), zero + std::max(width, 0.0) + 6, number_text(length));
    y += step;
  }
  return framed({title, caption}, svg, {}, y - step / 2);
}

std::string colour_map(const Chart& chart, const std::vector<double>& values) {
  const Frame frame(chart, canvas_width - 100, 0);
  double low = INFINITY;
  double high = -HUGE_VAL;
  for (const double value : values) {
    low = std::fmin(low, value);
    high = std::fmax(high, value);
  }
  const bool signs = low < 0 && high > 0;
  if (signs) low = -(high = std::max(high, -low));
  const auto colour = [&](double value) {
    return shade(signs ? value / high : (value - low) / std::max(high - low, 1e-300));
  };
  const auto side = static_cast<std::size_t>(std::lround(std::sqrt(values.size())));
  const double across = (frame.right - left) / static_cast<double>(side);
  const double down = (bottom - top) / static_cast<double>(side);
  std::string svg = frame.axes(chart) + R"(<g shape-rendering="crispEdges">)";
  const auto cell = [&](double x, double y, double wide, double value) {
    svg += fmt::format(R"(<path d="M{:.1f} {:.1f}h{:.1f}v{:.1f}h-{:.1f}" fill="{}"/>)", x, y,
                       wide + 0.3, down + 0.3, wide + 0.3, colour(value));
  };
  for (std::size_t row = 0; row < side; ++row) {
    const double y = bottom - static_cast<double>(row + 1) * down;
    for (std::size_t j = 0; j < side; ++j)
      cell(left + static_cast<double>(j) * across, y, across, values[row * side + j]);
    cell(frame.right + 12, y, 12,
         std::lerp(low, high, static_cast<double>(row) / static_cast<double>(side - 1)));
  }
  svg +=
      fmt::format(R"(</g><text x="{0}" y="{1}">{2:.3g}</text><text x="{0}" y="{3}">{4:.3g}</text>)",
                  frame.right + 30, top + 9, high, bottom, low);
  return framed(chart, svg, {});
}

}  // namespace rankstream::pages
