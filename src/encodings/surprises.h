#pragma once

#include "encodings/table_coder.h"
#include "features/audit.h"

namespace rankstream::encodings {

/// The cells of new rows that an encoder has no feature for: gaps in a column that had none, and
/// new levels in one that had no rare ones.
class Surprises {
 public:
  Surprises(const features::Table& table, const TableCoder& coder)
      : table_(table), coder_(coder), seen_(coder.columns().size()) {}

  /// Also refuses infinite cells. `summaries` cover `rows`.
  void add(const features::RowList& rows, const std::vector<features::Summary>& summaries);
  void warn(Warnings& warnings) const;

 private:
  const features::Table& table_;
  const TableCoder& coder_;
  std::vector<features::Occurrences> seen_;  ///< For each input.
};

}  // namespace rankstream::encodings
