#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "core/communicator.h"
#include "core/warnings.h"
#include "features/table_source.h"

namespace rankstream::features {

/// How many rows showed something, and the first that did.
struct Occurrences {
  std::size_t count = 0;
  std::size_t first = absent;

  void add(std::size_t row) {
    ++count;
    first = std::min(first, row);
  }
};

/// Adds up each of them over all processes.
void merge(std::span<Occurrences> occurrences, Communicator& processes);

/// What a user should hear about the cells that a source reads, gathered over its selections.
class CellAudit {
 public:
  explicit CellAudit(const TableSource& source);

  /// Refuses infinite cells and counts missing ones. `summaries` cover `rows`.
  void add(const RowList& rows, const std::vector<Summary>& summaries);
  /// Counts categories that have no indicator of their own.
  void add_unseen();
  void warn(Communicator& processes, Warnings& warnings);

 private:
  [[nodiscard]] std::string treatment(std::size_t column) const;
  void warn_of_unseen(const TableSource::Lookup& lookup, Warnings& warnings) const;

  const TableSource& source_;
  const Table& table_;
  std::vector<Occurrences> gaps_;  ///< By column. Only the columns that are reported are counted.
  std::vector<Occurrences> unseen_;
};

}  // namespace rankstream::features
