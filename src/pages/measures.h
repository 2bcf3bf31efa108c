#pragma once

#include <string>
#include <vector>

#include "io/json.h"

/// The tables of a report of `fit`, which a terminal and a page both show. The first row is the
/// head.
namespace rankstream::pages {

using Cells = std::vector<std::vector<std::string>>;

/// A row for each score that is not null. `loss` is a regression's, and else null.
[[nodiscard]] Cells cells_of_scores(const char* title, const io::Json& loss,
                                    const std::vector<std::pair<const char*, io::Json>>& scores);
[[nodiscard]] Cells score_cells(const io::Json& report);
[[nodiscard]] Cells threshold_cells(const io::Json& report);
[[nodiscard]] Cells interval_cells(const io::Json& report);
[[nodiscard]] Cells candidate_cells(const io::Json& report);

/// How good the model is, compared with what, in one sentence.
[[nodiscard]] std::string fit_verdict(const io::Json& report);

}  // namespace rankstream::pages
