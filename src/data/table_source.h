#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "core/warnings.h"
#include "data/preprocessing.h"
#include "data/row_source.h"
#include "data/summary.h"
#include "kernels/cells.h"

namespace rankstream::data {

struct SparseLayout;

/// Chosen rows of a table as a network sees them. Columns are picked, filled, scaled and turned
/// into indicators as each block is loaded. The table and the preprocessing must outlive it.
class TableSource final : public RowSource {
 public:
  /// Refuses a table that does not have the preprocessing's inputs.
  TableSource(const Table& table, RowList rows, const Preprocessing& preprocessing);

  [[nodiscard]] std::size_t rows() const override { return rows_.size(); }
  [[nodiscard]] std::size_t features() const override { return encoding_.offset.size(); }
  [[nodiscard]] std::unique_ptr<RowBlock> open(std::size_t capacity) const override;

  [[nodiscard]] const RowList& table_rows() const { return rows_; }
  /// Refuses infinite cells, and warns of missing ones. `summaries` are those of this source's
  /// rows.
  void audit(const std::vector<Summary>& summaries, Warnings& warnings) const;
  /// Warns of categories that have no indicator of their own.
  void warn_of_unseen(Warnings& warnings) const;
  /// Writes the features of the chosen rows.
  void encode(Rows rows, View out, std::vector<double>& scratch) const;

 private:
  // Neighbouring numeric columns that become neighbouring features.
  struct Run {
    std::size_t column;
    std::size_t feature;
    std::size_t count;
    kernels::Affine affine = {};
  };
  // A text column, with the indicator for each of the table's levels.
  struct Lookup {
    std::size_t column;
    std::size_t feature;
    std::size_t width;
    std::size_t otherwise;  // For a level without an indicator of its own; may be `absent`.
    std::vector<std::size_t> slots;  // Or `absent`.
  };

  void add_lookup(std::size_t column, std::size_t feature, const Categories& categories);
  void point_at_constants();
  void warn_of_gaps(std::size_t column, Warnings& warnings) const;
  void warn_of_unseen(const Lookup& lookup, Warnings& warnings) const;

  const Table& table_;
  RowList rows_;
  const InputEncoding& encoding_;
  std::vector<std::size_t> columns_;
  FloatMatrix narrow_;  // The fills, offsets and factors as floats.
  std::vector<Run> runs_;
  std::vector<Lookup> lookups_;
  std::vector<std::size_t> zeros_;  // Features that a sparse table never mentions.
  std::shared_ptr<const SparseLayout> sparse_;
};

}  // namespace rankstream::data
