#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rankstream/result.h"

namespace rankstream::pages {

/// A report as one HTML file that has no script and loads nothing.
struct Page {
  std::string verdict = {};       ///< One sentence.
  std::optional<bool> good = {};  ///< Unset if nothing was asked for.
  Evidence evidence = Evidence::measured;
  std::string scope = "at the points that were checked";  ///< What the evidence covers.
  // These three are markup, from chart.h and markup.h. All else is plain text.
  std::string figures = {};
  std::string opening = {};
  std::string closing = {};

  /// The whole file. `summary` is the report as a terminal shows it, or empty.
  [[nodiscard]] std::string document(std::string_view title, std::string_view summary,
                                     const std::vector<std::string>& warnings) const;
  /// The same as one element, whose style leaves a notebook around it alone.
  [[nodiscard]] std::string element(std::string_view title, std::string_view summary,
                                    const std::vector<std::string>& warnings) const;
};

/// ", within the tolerance of 0.1", or the opposite; empty without a tolerance.
[[nodiscard]] std::string against(std::optional<double> tolerance, std::optional<bool> met);

}  // namespace rankstream::pages
