#include "features/audit.h"

#include <cmath>

#include "core/text.h"
#include "features/scaling.h"

namespace rankstream::features {
namespace {

constexpr std::size_t most_reported = 10;

}  // namespace

void merge(std::span<Occurrences> occurrences, Communicator& processes) {
  std::vector<double> counts;
  std::vector<double> firsts;
  for (const Occurrences& seen : occurrences) {
    counts.push_back(static_cast<double>(seen.count));
    firsts.push_back(-static_cast<double>(seen.first));
  }
  processes.sum(counts);
  processes.maximum(firsts);
  for (std::size_t i = 0; i < occurrences.size(); ++i) {
    if (counts[i] > 0)
      occurrences[i] = {static_cast<std::size_t>(counts[i]), static_cast<std::size_t>(-firsts[i])};
  }
}

CellAudit::CellAudit(const TableSource& source)
    : source_(source),
      table_(source.table()),
      gaps_(table_.columns.size()),
      unseen_(table_.columns.size()) {}

void CellAudit::add(const RowList& rows, const std::vector<Summary>& summaries) {
  std::vector<std::size_t> counting;
  std::size_t with_gaps = 0;
  for (const std::size_t column : source_.columns()) {
    if (column == absent || rows.empty()) continue;
    require_within({table_, rows}, column, summaries[column], largest_input);
    if (summaries[column].gaps || gaps_[column].count > 0) ++with_gaps;
    if (!summaries[column].gaps) continue;
    if (with_gaps <= most_reported) {
      counting.push_back(column);
    } else {
      gaps_[column].add(rows[0]);
    }
  }
  for (std::size_t i = 0; i < rows.size() && !counting.empty(); ++i) {
    for (const std::size_t column : counting) {
      if (std::isnan(table_.at(rows[i], column))) gaps_[column].add(rows[i]);
    }
  }
}

void CellAudit::add_unseen() {
  for (const std::size_t row : source_.table_rows()) {
    for (const TableSource::Lookup& lookup : source_.lookups()) {
      const double code = table_.at(row, lookup.column);
      if (!std::isnan(code) && lookup.slots[static_cast<std::size_t>(code)] == absent)
        unseen_[lookup.column].add(row);
    }
  }
}

void CellAudit::warn(Communicator& processes, Warnings& warnings) {
  merge(gaps_, processes);
  if (!source_.lookups().empty()) merge(unseen_, processes);
  if (!source_.doubt().text.empty()) warnings.add("{}", source_.doubt());
  std::size_t with_gaps = 0;
  std::size_t mentioned = 0;
  for (const std::size_t column : source_.columns()) {
    if (column == absent) continue;
    mentioned = std::max(mentioned, column + 1);
    const auto [count, first] = gaps_[column];
    if (count == 0 || ++with_gaps > most_reported) continue;
    warnings.add("{}: the cell is missing{}. {}", table_.place(first, column),
                 count > 1 ? fmt::format(", like {} more below it", count - 1) : "",
                 treatment(column));
  }
  if (with_gaps > most_reported) {
    warnings.add("{}: {} more columns have missing cells, which are filled likewise.",
                 table_.source, with_gaps - most_reported);
  }
  if (table_.open_ended && mentioned + 1 < table_.columns.size()) {
    warnings.add("{}: its feature indices go up to {}. Those that the model lacks are left out.",
                 table_.source, table_.columns[table_.columns.size() - 2].name);
  }
  for (const TableSource::Lookup& lookup : source_.lookups()) warn_of_unseen(lookup, warnings);
}

std::string CellAudit::treatment(std::size_t column) const {
  const auto lookup = std::ranges::find(source_.lookups(), column, &TableSource::Lookup::column);
  if (lookup != source_.lookups().end()) return fmt::format("A gap counts as {}.", lookup->for_gap);
  return fmt::format("The mean of the training rows is used instead{}.",
                     source_.is_flagged(column) ? ", and an indicator marks the gap" : "");
}

void CellAudit::warn_of_unseen(const TableSource::Lookup& lookup, Warnings& warnings) const {
  const auto [count, first] = unseen_[lookup.column];
  if (count == 0) return;
  const auto code = static_cast<std::size_t>(table_.at(first, lookup.column));
  warnings.add(
      "{}: the category {} was {} ({} like this in the column).",
      table_.place(first, lookup.column), in_quotes(table_.columns[lookup.column].levels[code]),
      lookup.otherwise == absent ? "not seen in training, so it counts as none of the known ones"
                                 : "rare or not seen in training, so it counts as a rare one",
      counted(count, "row"));
}

}  // namespace rankstream::features
