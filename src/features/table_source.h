#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "features/preprocessing.h"
#include "features/row_source.h"
#include "features/summary.h"
#include "kernels/cells.h"

namespace rankstream::features {

struct SparseLayout;

/// Chosen rows of a table as a network sees them. Columns are picked, filled, scaled and turned
/// into indicators as each block is loaded. The table and the preprocessing must outlive it.
class TableSource final : public RowSource {
 public:
  /// A text column, with the indicator for each of the table's levels.
  struct Lookup {
    std::size_t column;
    std::size_t feature;
    std::size_t width;
    std::size_t otherwise;  ///< For a level without an indicator of its own; may be `absent`.
    std::vector<std::size_t> slots;  ///< Or `absent`.
    const char* for_gap = "";        ///< What a gap counts as, in words.
  };

  /// Refuses a table that does not have the preprocessing's inputs. `mostly_zero` says that its
  /// cells are, even if it lists them all.
  TableSource(const Table& table, RowList rows, const Preprocessing& preprocessing,
              bool mostly_zero = false);

  [[nodiscard]] std::size_t rows() const override { return rows_.size(); }
  [[nodiscard]] std::size_t features() const override { return encoding_.offset.size(); }
  [[nodiscard]] std::unique_ptr<RowBlock> open(std::size_t capacity) const override;
  [[nodiscard]] bool is_dense() const override { return !sparse_; }
  [[nodiscard]] bool has_entries() const override;
  [[nodiscard]] bool has_bytes() const override;
  [[nodiscard]] RowProduct integer_product(ConstView m) const override;

  /// Takes other rows of the table. No block may be open.
  void select(RowList rows) { rows_ = std::move(rows); }
  [[nodiscard]] const Table& table() const { return table_; }
  [[nodiscard]] const RowList& table_rows() const { return rows_; }
  /// For each input, its column of the table, or `absent`.
  [[nodiscard]] const std::vector<std::size_t>& columns() const { return columns_; }
  [[nodiscard]] const std::vector<Lookup>& lookups() const { return lookups_; }
  [[nodiscard]] const std::vector<table::Fence>& fences() const { return fences_; }
  /// Whether a numeric column's gaps have an indicator.
  [[nodiscard]] bool is_flagged(std::size_t column) const {
    return std::ranges::count(flagged_, column) > 0;
  }
  /// Empty, or why the columns may have been matched wrongly.
  [[nodiscard]] const Message& doubt() const { return doubt_; }
  /// Writes the features of a row that has these cells, within the fences.
  void encode(ArrayView::Pointer cells, float* features) const;

 private:
  // Neighbouring numeric columns that become neighbouring features.
  struct Run {
    std::size_t column;
    std::size_t feature;
    std::size_t count;
    kernels::Affine affine = {};
  };

  void add_lookup(std::size_t column, std::size_t feature, const Categories& categories);
  void point_at_constants();

  const Table& table_;
  RowList rows_;
  const InputEncoding& encoding_;
  std::vector<std::size_t> columns_;
  FloatMatrix narrow_;  // The fills, offsets and factors as floats.
  std::vector<Run> runs_;
  std::vector<Lookup> lookups_;
  std::vector<table::Fence> fences_;
  std::vector<std::size_t> flagged_;  // Columns, or `absent`.
  Message doubt_;
  std::vector<std::size_t> zeros_;  // Features that a sparse table never mentions.
  std::shared_ptr<const SparseLayout> sparse_;
};

}  // namespace rankstream::features
