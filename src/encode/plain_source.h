#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "encode/row_source.h"
#include "encode/table_coder.h"
#include "kernels/cells.h"

namespace rankstream::encode {

struct SparseLayout;

/// Spells out a table's rows as the features of the plain recipe.
class PlainCoder : Immovable {
 public:
  PlainCoder(const TableCoder& coder, bool mostly_zero);

  /// Writes the features of a row that has these cells, within the fences.
  void encode(ArrayView::Pointer cells, float* features) const;

  const PlainLayout layout;
  std::shared_ptr<const SparseLayout> sparse;  ///< Set if work should follow the rows' entries.

 private:
  // Neighbouring numeric columns that become neighbouring features.
  struct Run {
    std::size_t column;
    std::size_t feature;
    std::size_t count;
    kernels::Affine affine = {};
  };

  const TableCoder& coder_;
  FloatMatrix narrow_;  // The fills, offsets and factors as floats.
  std::vector<Run> runs_;
  std::vector<std::size_t> zeros_;  // Features that a sparse table never mentions.
};

/// Chosen rows of a table under the plain recipe, spelled out as each block is loaded. The coder
/// and the rows must outlive it.
class PlainSource final : public RowSource {
 public:
  PlainSource(const TableCoder& coder, std::span<const std::uint32_t> rows)
      : coder_(coder), plain_(*coder.plain()), rows_(rows) {}

  [[nodiscard]] std::size_t rows() const override { return rows_.size(); }
  [[nodiscard]] std::size_t features() const override { return plain_.layout.features(); }
  [[nodiscard]] std::unique_ptr<RowBlock> open(std::size_t capacity) const override;
  [[nodiscard]] bool is_dense() const override { return !plain_.sparse; }
  [[nodiscard]] bool has_entries() const override;
  [[nodiscard]] bool has_bytes() const override;
  [[nodiscard]] RowProduct integer_product(ConstView m) const override;

  [[nodiscard]] const TableCoder& coder() const { return coder_; }
  /// Has `reader` load some rows, whose numbers in the table go into `chosen`.
  void load(Rows rows, RowList& chosen, table::RowReader& reader) const;

 private:
  const TableCoder& coder_;
  const PlainCoder& plain_;
  std::span<const std::uint32_t> rows_;
};

}  // namespace rankstream::encode
