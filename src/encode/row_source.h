#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "core/rows.h"
#include "core/shape.h"
#include "kernels/halves.h"
#include "kernels/product.h"
#include "kernels/sparse.h"

namespace rankstream::encode {

/// A few rows X of a source, scaled, as one thread sees them. Training needs only these products,
/// so a block is free to keep its rows in any form.
class RowBlock : Immovable {
 public:
  virtual ~RowBlock() = default;

  void load(Rows rows);
  /// From now on, row i is row `subset[i]` of the source.
  void restrict_to(std::span<const std::uint32_t> subset) { subset_ = subset; }
  void multiply_in(StepPrecision precision) { precision_ = precision; }
  /// out = epilogue(X m).
  virtual void multiply(ConstView m, View out, const kernels::Epilogue& epilogue) const = 0;
  /// out = X' delta, on top of its old value if `add` is set.
  virtual void multiply_transposed(ConstView delta, View out, bool add) const = 0;
  [[nodiscard]] virtual float squared_length(std::size_t row) const = 0;
  /// Adds the squares of each feature's values to its place in `sums`.
  virtual void add_squares(float* sums) const = 0;
  /// The rows themselves, if their source `is_dense`.
  [[nodiscard]] virtual ConstView floats() const { return {}; }
  /// A row's features that are not zero, if its source `has_entries`.
  [[nodiscard]] virtual std::span<const kernels::Entry> entries(std::size_t /*row*/) const {
    return {};
  }

 protected:
  virtual void read(Rows rows) = 0;

  StepPrecision precision_ = StepPrecision::float32;

 private:
  std::span<const std::uint32_t> subset_;
  std::vector<std::uint32_t> listed_;
};

/// Sets `out` to the given rows times some matrix. Any number of threads may call it.
using RowProduct = std::function<void(Rows rows, View out)>;

/// Where rows come from. A source never copies or changes what it reads.
class RowSource : Immovable {
 public:
  virtual ~RowSource() = default;

  [[nodiscard]] virtual std::size_t rows() const = 0;
  [[nodiscard]] virtual std::size_t features() const = 0;
  /// A block for up to `capacity` rows, which must not outlive the source.
  [[nodiscard]] virtual std::unique_ptr<RowBlock> open(std::size_t capacity) const = 0;
  [[nodiscard]] virtual bool is_dense() const { return true; }
  /// Whether a row is zero but for a few entries, even after scaling.
  [[nodiscard]] virtual bool has_entries() const { return false; }
  /// The first features of such rows, which `entries` leaves out. A block's products take a matrix
  /// with only this many rows to mean those features alone.
  [[nodiscard]] virtual std::size_t dense_features() const { return 0; }
  /// Whether the rows are scaled bytes, which `integer_product` can multiply.
  [[nodiscard]] virtual bool has_bytes() const { return false; }
  /// The product with `m` rounded to 16 bits, taken in integers.
  [[nodiscard]] virtual RowProduct integer_product(ConstView /*m*/) const { return {}; }

  [[nodiscard]] Rows all() const { return {0, rows()}; }
  /// As many rows as stay in the cache beside the weights that multiply them.
  [[nodiscard]] virtual std::size_t block_rows() const;
};

/// A block whose rows are plain floats once loaded.
class FloatBlock : public RowBlock {
 public:
  void multiply(ConstView m, View out, const kernels::Epilogue& epilogue) const final;
  void multiply_transposed(ConstView delta, View out, bool add) const final;
  [[nodiscard]] float squared_length(std::size_t row) const final;
  void add_squares(float* sums) const final;
  [[nodiscard]] ConstView floats() const final { return rows_; }

 protected:
  void hold(ConstView rows) { rows_ = rows; }

 private:
  ConstView rows_;
};

/// The rows of a matrix of floats, or of 16-bit numbers.
class MatrixSource final : public RowSource {
 public:
  explicit MatrixSource(ConstView matrix) : matrix_(matrix) {}
  explicit MatrixSource(const kernels::Halves& halves)
      : matrix_{nullptr, halves.bits.rows, halves.bits.columns}, halves_(halves) {}

  [[nodiscard]] std::size_t rows() const override { return matrix_.rows; }
  [[nodiscard]] std::size_t features() const override { return matrix_.columns; }
  [[nodiscard]] std::unique_ptr<RowBlock> open(std::size_t capacity) const override;

 private:
  ConstView matrix_;
  kernels::Halves halves_;
};

/// The listed rows of another source. Both must outlive it.
class SubsetSource final : public RowSource {
 public:
  SubsetSource(const RowSource& all, std::span<const std::uint32_t> rows)
      : all_(all), rows_(rows) {}

  [[nodiscard]] std::size_t rows() const override { return rows_.size(); }
  [[nodiscard]] std::size_t features() const override { return all_.features(); }
  [[nodiscard]] std::unique_ptr<RowBlock> open(std::size_t capacity) const override {
    std::unique_ptr<RowBlock> block = all_.open(capacity);
    block->restrict_to(rows_);
    return block;
  }
  [[nodiscard]] bool is_dense() const override { return all_.is_dense(); }
  [[nodiscard]] bool has_entries() const override { return all_.has_entries(); }
  [[nodiscard]] std::size_t dense_features() const override { return all_.dense_features(); }
  [[nodiscard]] std::size_t block_rows() const override { return all_.block_rows(); }

 private:
  const RowSource& all_;
  std::span<const std::uint32_t> rows_;
};

/// Another source's rows times a matrix, multiplied as they are loaded: in float32, or with
/// `integers` by its `integer_product`. Both must outlive it.
class ProductSource final : public RowSource {
 public:
  ProductSource(const RowSource& all, ConstView m, bool integers = false)
      : all_(all), m_(m), product_(integers ? all.integer_product(m) : nullptr) {}

  [[nodiscard]] std::size_t rows() const override { return all_.rows(); }
  [[nodiscard]] std::size_t features() const override { return m_.columns; }
  [[nodiscard]] std::unique_ptr<RowBlock> open(std::size_t capacity) const override;

 private:
  const RowSource& all_;
  ConstView m_;
  RowProduct product_;
};

/// The chosen rows of `matrix`: in place if they are a run, and else copied into `scratch`.
[[nodiscard]] ConstView gather(ConstView matrix, Rows rows, View scratch);

}  // namespace rankstream::encode
