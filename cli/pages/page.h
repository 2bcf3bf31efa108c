#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "rankstream/result.h"

namespace rankstream::cli {

/// A report as one HTML file that has no script and loads nothing.
struct Page {
  std::string verdict = {};       ///< One sentence.
  std::optional<bool> good = {};  ///< Unset if nothing was asked for.
  Evidence evidence = Evidence::measured;
  std::string scope = "at the points that were checked";  ///< What the evidence covers.
  std::string figures = {};  ///< Markup, from chart.h. All else is plain text.

  /// `summary` is the report as a terminal shows it. The warnings given so far come with it.
  void write(const std::filesystem::path& path, std::string_view title,
             std::string_view summary) const;
};

/// ", within the tolerance of 0.1", or the opposite; empty without a tolerance.
[[nodiscard]] std::string against(std::optional<double> tolerance, std::optional<bool> met);

}  // namespace rankstream::cli
