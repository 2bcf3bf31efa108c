#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/immovable.h"
#include "core/interrupt.h"
#include "core/matrix.h"
#include "core/thread_pool.h"
#include "kernels/product.h"

namespace rankstream::features {

/// Some rows of a source: a run of them, or a run of the entries of a list.
struct Rows {
  std::size_t first = 0;
  std::size_t count = 0;
  const std::uint32_t* list = nullptr;

  [[nodiscard]] std::size_t operator[](std::size_t i) const {
    return list != nullptr ? list[first + i] : first + i;
  }
  [[nodiscard]] Rows slice(Range range) const { return {first + range.first, range.count, list}; }
};

/// Calls `action` with consecutive slices of `rows`, of nearly equal size and at most `limit`.
template <class Action>
void in_blocks(Rows rows, std::size_t limit, const Action& action) {
  const std::size_t blocks = divide_up(rows.count, limit);
  for (std::size_t i = 0; i < blocks; ++i) {
    Interrupt::poll();
    action(rows.slice(share(rows.count, blocks, i)));
  }
}

/// A few rows X of a source, scaled, as one thread sees them. Training needs only these products,
/// so a block is free to keep its rows in any form.
class RowBlock : Immovable {
 public:
  virtual ~RowBlock() = default;

  void load(Rows rows);
  /// From now on, row i is row `subset[i]` of the source.
  void restrict_to(std::span<const std::uint32_t> subset) { subset_ = subset; }
  /// out = epilogue(X m).
  virtual void multiply(ConstView m, View out, const kernels::Epilogue& epilogue) const = 0;
  /// out = X' delta, on top of its old value if `add` is set.
  virtual void multiply_transposed(ConstView delta, View out, bool add) const = 0;
  [[nodiscard]] virtual float squared_length(std::size_t row) const = 0;

 protected:
  virtual void read(Rows rows) = 0;

 private:
  std::span<const std::uint32_t> subset_;
  std::vector<std::uint32_t> listed_;
};

/// Where rows come from. A source never copies or changes what it reads.
class RowSource : Immovable {
 public:
  virtual ~RowSource() = default;

  [[nodiscard]] virtual std::size_t rows() const = 0;
  [[nodiscard]] virtual std::size_t features() const = 0;
  /// A block for up to `capacity` rows, which must not outlive the source.
  [[nodiscard]] virtual std::unique_ptr<RowBlock> open(std::size_t capacity) const = 0;

  [[nodiscard]] Rows all() const { return {0, rows()}; }
  /// As many rows as stay in the cache beside the weights that multiply them.
  [[nodiscard]] std::size_t block_rows() const;
};

/// A block whose rows are plain floats once loaded.
class FloatBlock : public RowBlock {
 public:
  void multiply(ConstView m, View out, const kernels::Epilogue& epilogue) const final;
  void multiply_transposed(ConstView delta, View out, bool add) const final;
  [[nodiscard]] float squared_length(std::size_t row) const final;

 protected:
  void hold(ConstView rows) { rows_ = rows; }

 private:
  ConstView rows_;
};

/// The rows of a matrix of floats, or of their upper halves.
class MatrixSource final : public RowSource {
 public:
  explicit MatrixSource(ConstView matrix) : matrix_(matrix) {}
  explicit MatrixSource(BasicView<const std::uint16_t> halves)
      : matrix_{nullptr, halves.rows, halves.columns}, halves_(halves) {}

  [[nodiscard]] std::size_t rows() const override { return matrix_.rows; }
  [[nodiscard]] std::size_t features() const override { return matrix_.columns; }
  [[nodiscard]] std::unique_ptr<RowBlock> open(std::size_t capacity) const override;

 private:
  ConstView matrix_;
  BasicView<const std::uint16_t> halves_;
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

 private:
  const RowSource& all_;
  std::span<const std::uint32_t> rows_;
};

/// The chosen rows of `matrix`: in place if they are a run, and else copied into `scratch`.
[[nodiscard]] ConstView gather(ConstView matrix, Rows rows, View scratch);

}  // namespace rankstream::features
