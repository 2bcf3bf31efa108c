#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "encode/layout.h"
#include "encode/row_source.h"

namespace rankstream::encode {

/// Noise on the numbers or their directions, new for each row of each training step.
class Jitter {
 public:
  /// Uniform, with this deviation, for up to `columns` columns.
  Jitter(float deviation, std::size_t columns, std::uint64_t seed);

  void set_step(std::size_t step) { step_ = step; }
  /// For the rows of a batch from `first` on.
  void add(View values, std::size_t first) const;

 private:
  std::vector<float> noise_;  ///< A row takes a run of these, from a random start.
  std::uint64_t seed_;
  std::size_t step_ = 0;
};

/// Where a source finds its rows. All of it must outlive the source.
struct RowSupply {
  const TableCoder* coder;
  std::span<const std::uint32_t> rows;  ///< Of the table.
  /// The same rows, coded. What it lacks is coded again for each block.
  const CodedRows* coded = nullptr;
  /// Rows x statistics, to use in place of the encoder's.
  std::span<const float> statistics = {};
  const Jitter* jitter = nullptr;
};

/// What a source can work out once, for a first layer whose weights never change.
struct FixedLayer {
  FixedLayer(const Encoder& encoder, const Encoding& encoding, ConstView weights);

  Layout layout;
  FloatMatrix table;  ///< The running sums.
};

/// Rows as one encoding shows them. Ramps and indicators cost what their entries cost: a number
/// sets a run of its ramps, so its product is read off a table of the weights' running sums.
class EncodedSource final : public RowSource {
 public:
  EncodedSource(const RowSupply& supply, const Encoding& encoding)
      : supply_(supply), own_(std::in_place, supply.coder->encoder(), encoding), layout_(*own_) {}
  /// Its blocks multiply by that layer alone, which must outlive it.
  EncodedSource(const RowSupply& supply, const FixedLayer& fixed)
      : supply_(supply), layout_(fixed.layout), table_(fixed.table) {}

  [[nodiscard]] std::size_t rows() const override { return supply_.rows.size(); }
  [[nodiscard]] std::size_t features() const override { return layout_.features(); }
  [[nodiscard]] std::unique_ptr<RowBlock> open(std::size_t capacity) const override;
  [[nodiscard]] bool is_dense() const override { return features() == layout_.dense; }
  [[nodiscard]] bool has_entries() const override { return layout_.sparse > 0; }
  [[nodiscard]] std::size_t dense_features() const override { return layout_.head(); }
  /// The running sums of weights that change are taken once for each block.
  [[nodiscard]] std::size_t block_rows() const override { return 128; }

  [[nodiscard]] const Layout& layout() const { return layout_; }

 private:
  RowSupply supply_;
  std::optional<Layout> own_;
  const Layout& layout_;
  ConstView table_ = {};
};

}  // namespace rankstream::encode
