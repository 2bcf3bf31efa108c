#include "features/range_audit.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/text.h"
#include "features/fences.h"
#include "io/date.h"

namespace rankstream::features {
namespace {

std::string spell_cell(Kind kind, double value) {
  return kind == Kind::date ? io::format_date(value) : fmt::format("{:.7g}", value);
}

// New values may well lie somewhat outside, as those of a trend or a long tail do.
table::Fence far_outside(const Extent& extent) {
  constexpr double widths = 5;
  const double width = extent.highest > extent.lowest ? extent.highest - extent.lowest
                                                      : std::max(std::abs(extent.lowest), 1.0);
  return {0, extent.lowest - widths * width, extent.highest + widths * width};
}

}  // namespace

const table::Fence* RangeAudit::fence_of(std::size_t input) const {
  const auto found = std::ranges::lower_bound(schema_.fences, input, {}, &table::Fence::column);
  return found != schema_.fences.end() && found->column == input ? &*found : nullptr;
}

void RangeAudit::add(const RowList& rows, const std::vector<Summary>& summaries) {
  std::vector<std::pair<std::size_t, table::Fence>> watched;
  for (std::size_t input = 0; input < seen_.size(); ++input) {
    const std::size_t column = columns_[input];
    if (column == absent || summaries[column].empty || table_.columns[column].kind == Kind::text)
      continue;
    const table::Fence* fence = fence_of(input);
    const table::Fence bounds = fence != nullptr ? *fence : far_outside(schema_.extents[input]);
    if (bounds.excludes(summaries[column].lowest) || bounds.excludes(summaries[column].highest))
      watched.emplace_back(input, bounds);
  }
  for (std::size_t i = 0; i < rows.size() && !watched.empty(); ++i) {
    for (const auto& [input, bounds] : watched) {
      if (bounds.excludes(table_.at(rows[i], columns_[input]))) seen_[input].add(rows[i]);
    }
  }
}

void RangeAudit::warn(bool learning, Communicator& processes, Warnings& warnings) {
  constexpr std::size_t most = 10;
  merge(seen_, processes);
  std::size_t reported = 0;
  for (std::size_t input = 0; input < seen_.size(); ++input) {
    const auto [count, first] = seen_[input];
    if (count == 0 || ++reported > most) continue;
    const Kind kind = schema_.fields[schema_.inputs[input]].kind;
    Message outcome = "The answers for such rows are guesses. Check the cells and their units.";
    if (fence_of(input) != nullptr) {
      outcome =
          learning
              ? "Such cells count as missing. To use them as they are, give the column to `keep`."
              : "Such cells count as missing, as they did in training.";
    }
    warnings.add(
        "{}: {} lies far outside the training values, which run from {} to {} ({} like this). {}",
        table_.place(first, columns_[input]), spell_cell(kind, table_.at(first, columns_[input])),
        spell_cell(kind, schema_.extents[input].lowest),
        spell_cell(kind, schema_.extents[input].highest), counted(count, "cell"), outcome);
  }
  if (reported > most)
    warnings.add("{}: {} more columns have cells far outside the training values.", table_.source,
                 reported - most);
}

void warn_of_wild_targets(const Subset& targets, const std::vector<Summary>& summaries,
                          const Table& table, const std::vector<std::size_t>& columns,
                          Warnings& warnings) {
  std::vector<std::size_t> all(columns.size());
  std::iota(all.begin(), all.end(), 0);
  Communicator alone;
  for (const table::Fence& fence : find_fences(targets, all, summaries, alone)) {
    Occurrences seen;
    for (const std::size_t row : targets.rows) {
      if (fence.excludes(targets.table.at(row, fence.column))) seen.add(row);
    }
    warnings.add(
        "{}: the target {:.7g} lies far from the others ({} like this), and will dominate the fit. "
        "Correct it, or name it with `dialect.missing` if it means no value.",
        table.place(seen.first, columns[fence.column]), targets.table.at(seen.first, fence.column),
        counted(seen.count, "row"));
  }
}

}  // namespace rankstream::features
