#include "encode/row_source.h"

#include <algorithm>

#include "kernels/cells.h"

namespace rankstream::encode {
namespace {

class MatrixBlock final : public FloatBlock {
 public:
  MatrixBlock(ConstView matrix, const kernels::Halves& halves, std::size_t capacity)
      : matrix_(matrix), halves_(halves), scratch_(capacity, matrix.columns) {}

  void read(Rows rows) override {
    if (halves_.bits.data == nullptr) {
      hold(gather(matrix_, rows, scratch_));
      return;
    }
    kernels::widen(halves_, rows, scratch_);
    hold(scratch_.view().row_range(0, rows.count));
  }

 private:
  ConstView matrix_;
  kernels::Halves halves_;
  FloatMatrix scratch_;
};

class ProductBlock final : public FloatBlock {
 public:
  ProductBlock(const RowSource& all, ConstView m, const RowProduct& product, std::size_t capacity)
      : block_(product ? nullptr : all.open(capacity)),
        m_(m),
        product_(product),
        products_(capacity, m.columns) {}

  void read(Rows rows) override {
    const View out = products_.view().row_range(0, rows.count);
    if (product_) {
      product_(rows, out);
    } else {
      block_->load(rows);
      block_->multiply(m_, out, {});
    }
    hold(out);
  }

 private:
  std::unique_ptr<RowBlock> block_;
  ConstView m_;
  const RowProduct& product_;
  FloatMatrix products_;
};

}  // namespace

void RowBlock::load(Rows rows) {
  listed_.clear();
  for (std::size_t i = 0; i < rows.count && !subset_.empty(); ++i)
    listed_.push_back(subset_[rows[i]]);
  read(subset_.empty() ? rows : Rows{0, rows.count, listed_.data()});
}

std::size_t RowSource::block_rows() const { return features() <= 64 ? 96 : 104; }

void FloatBlock::multiply(ConstView m, View out, const kernels::Epilogue& epilogue) const {
  kernels::multiply(rows_, m, out, epilogue, precision_);
}

void FloatBlock::multiply_transposed(ConstView delta, View out, bool add) const {
  kernels::multiply_transposed(rows_, delta, out, kernels::onto(out, add), precision_);
}

float FloatBlock::squared_length(std::size_t row) const {
  return kernels::squared_length(rows_.row(row), rows_.columns);
}

void FloatBlock::add_squares(float* sums) const {
  for (std::size_t i = 0; i < rows_.rows; ++i) {
    const float* row = rows_.row(i);
    for (std::size_t j = 0; j < rows_.columns; ++j) sums[j] += row[j] * row[j];
  }
}

std::unique_ptr<RowBlock> ProductSource::open(std::size_t capacity) const {
  return std::make_unique<ProductBlock>(all_, m_, product_, capacity);
}

std::unique_ptr<RowBlock> MatrixSource::open(std::size_t capacity) const {
  return std::make_unique<MatrixBlock>(matrix_, halves_, capacity);
}

ConstView gather(ConstView matrix, Rows rows, View scratch) {
  if (rows.list == nullptr) return matrix.row_range(rows.first, rows.count);
  constexpr std::size_t lookahead = 8;
  for (std::size_t i = 0; i < rows.count + lookahead; ++i) {
    for (std::size_t j = 0; i < rows.count && j < matrix.columns; j += vector_floats)
      __builtin_prefetch(matrix.row(rows[i]) + j);
    if (i >= lookahead)
      std::copy_n(matrix.row(rows[i - lookahead]), matrix.columns, scratch.row(i - lookahead));
  }
  return scratch.row_range(0, rows.count);
}

}  // namespace rankstream::encode
