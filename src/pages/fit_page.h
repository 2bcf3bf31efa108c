#pragma once

#include <string>
#include <vector>

#include "io/json.h"
#include "pages/page.h"

namespace rankstream::pages {

/// What a report of `fit` is about.
struct Subject {
  std::vector<std::string> targets;
  std::vector<std::string> classes;
  std::size_t positive = 1;

  /// Such as "the probability of 'bad'" or "price".
  [[nodiscard]] std::string answer() const;
};

/// The report may be a saved one, which lacks the test score and the held-out rows.
[[nodiscard]] Page fit_page(const io::Json& report, const Subject& subject);

/// Those of the scores: precision and recall, gains and calibration, or actual against predicted.
[[nodiscard]] std::string score_figures(const io::Json& report, const Subject& subject);
/// Those of the columns: their importance, and their effects.
[[nodiscard]] std::string column_figures(const io::Json& report, const Subject& subject);

}  // namespace rankstream::pages
