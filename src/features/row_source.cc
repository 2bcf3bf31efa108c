#include "features/row_source.h"

#include <algorithm>

#include "kernels/cells.h"

namespace rankstream::features {
namespace {

class MatrixBlock final : public FloatBlock {
 public:
  MatrixBlock(ConstView matrix, std::size_t capacity)
      : matrix_(matrix), scratch_(capacity, matrix.columns) {}

  void load(Rows rows) override { hold(gather(matrix_, rows, scratch_)); }

 private:
  ConstView matrix_;
  FloatMatrix scratch_;
};

}  // namespace

std::size_t RowSource::block_rows() const { return features() <= 64 ? 48 : 104; }

void FloatBlock::multiply(ConstView m, View out, const kernels::Epilogue& epilogue) const {
  kernels::multiply(rows_, m, out, epilogue);
}

void FloatBlock::multiply_transposed(ConstView delta, View out, bool add) const {
  kernels::multiply_transposed(rows_, delta, out, kernels::onto(out, add));
}

float FloatBlock::squared_length(std::size_t row) const {
  return kernels::squared_length(rows_.row(row), rows_.columns);
}

std::unique_ptr<RowBlock> MatrixSource::open(std::size_t capacity) const {
  return std::make_unique<MatrixBlock>(matrix_, capacity);
}

ConstView gather(ConstView matrix, Rows rows, View scratch) {
  if (rows.list == nullptr) return matrix.row_range(rows.first, rows.count);
  constexpr std::size_t lookahead = 8;
  for (std::size_t i = 0; i < rows.count + lookahead; ++i) {
    for (std::size_t j = 0; i < rows.count && j < matrix.columns; j += vector_floats) {
      __builtin_prefetch(matrix.row(rows[i]) + j);
    }
    if (i < lookahead) continue;
    std::copy_n(matrix.row(rows[i - lookahead]), matrix.columns, scratch.row(i - lookahead));
  }
  return scratch.row_range(0, rows.count);
}

}  // namespace rankstream::features
