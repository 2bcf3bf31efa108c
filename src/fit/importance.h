#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "fit/held_out.h"

namespace rankstream::fitting {

struct Importance {
  std::vector<ColumnImportance> columns = {};
  std::optional<UnseenLevels> unseen = {};
  std::vector<std::size_t> inputs = {};  ///< Those of `columns` that matter at all.
};

/// Shuffles one column at a time among some held-out rows, and measures the rise in their loss. It
/// takes about `budget` multiply-adds, of which a row takes `row_cost`. Of many columns, only the
/// most influential are measured. Columns that determine one another are also shuffled together,
/// since one alone makes rows that cannot occur, and they share what that costs. Empty if it is
/// stopped.
[[nodiscard]] Importance measure_importance(const FitData& data, const HeldOut& held_out,
                                            const FitReport& report, double budget, double row_cost,
                                            std::uint64_t seed, ThreadPool& pool, Pace& pace);

}  // namespace rankstream::fitting
