#include "pages/markup.h"

#include <fmt/format.h>

#include <cmath>

#include "io/json.h"

namespace rankstream::pages {

std::string escaped(std::string_view text) {
  std::string safe;
  const std::string quoted =
      io::Json(text).dump(-1, ' ', false, io::Json::error_handler_t::replace);
  const auto valid = io::Json::parse(quoted).get<std::string>();
  for (const char c : valid) {
    switch (c) {
      case '&': safe += "&amp;"; break;
      case '<': safe += "&lt;"; break;
      case '>': safe += "&gt;"; break;
      case '"': safe += "&quot;"; break;
      default: safe += static_cast<unsigned char>(c) < ' ' && c != '\n' ? ' ' : c;
    }
  }
  return safe;
}

std::string number_text(double value) {
  const double size = std::abs(value);
  return size >= 1000 && size < 1e12 ? fmt::format("{:.0f}", value) : fmt::format("{:.4g}", value);
}

std::string rounded_up(double bound) {
  std::string nearest = fmt::format("{:.4g}", bound);
  const double shown = std::strtod(nearest.c_str(), nullptr);
  if (!(shown < bound)) return nearest;
  return fmt::format("{:.4g}", shown + std::pow(10, std::floor(std::log10(bound)) - 3));
}

std::string percent_text(double share) {
  return fmt::format("{:.{}f}%", 100 * share,
                     share < 0.0995 || (share > 0.995 && share < 1) ? 1 : 0);
}

std::string section(const Grid& grid) {
  if (grid.rows.size() < 2) return {};
  std::string rows;
  for (const std::vector<std::string>& row : grid.rows) {
    const char* tag = rows.empty() ? "th" : "td";
    rows += "<tr>";
    for (std::size_t j = 0; j < row.size(); ++j) {
      rows += fmt::format("<{0}{1}>{2}</{0}>", tag,
                          j >= grid.first_number ? R"( class="number")" : "", escaped(row[j]));
    }
    rows += "</tr>\n";
  }
  const auto element = [](const char* tag, const std::string& text) {
    return text.empty() ? text : fmt::format("<{0}>{1}</{0}>", tag, escaped(text));
  };
  return fmt::format("<section>{}<table>\n{}</table>{}</section>\n", element("h2", grid.title),
                     rows, element("p", grid.caption));
}

}  // namespace rankstream::pages
