#pragma once

#include <vector>

#include "features/audit.h"

namespace rankstream::features {

/// The numbers of some rows that lie beyond a fence, or far outside what training showed.
class RangeAudit {
 public:
  /// `columns` are the table's, for each of the schema's inputs.
  RangeAudit(const Schema& schema, const Table& table, const std::vector<std::size_t>& columns)
      : schema_(schema), table_(table), columns_(columns), seen_(schema.extents.size()) {}

  /// `summaries` cover `rows`, without regard to fences.
  void add(const RowList& rows, const std::vector<Summary>& summaries);
  /// With `learning`, the fences were found in this very table.
  void warn(bool learning, Communicator& processes, Warnings& warnings);

 private:
  [[nodiscard]] const table::Fence* fence_of(std::size_t input) const;

  const Schema& schema_;
  const Table& table_;
  const std::vector<std::size_t>& columns_;
  std::vector<Occurrences> seen_;
};

/// Warns of wild cells among targets that are numbers. `targets` has the rows of all processes, and
/// its column k is column `columns[k]` of `table`.
void warn_of_wild_targets(const Subset& targets, const std::vector<Summary>& summaries,
                          const Table& table, const std::vector<std::size_t>& columns,
                          Warnings& warnings);

}  // namespace rankstream::features
