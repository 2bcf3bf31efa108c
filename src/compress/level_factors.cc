#include "compress/level_factors.h"

#include <cmath>
#include <utility>

#include "kernels/cells.h"

namespace rankstream::compressing {

class LevelFactors::Block final : public encode::RowBlock {
 public:
  Block(const LevelFactors& owner, std::unique_ptr<RowBlock> block)
      : owner_(owner), block_(std::move(block)) {}

  void read(Rows rows) override {
    block_->load(rows);
    first_ = rows.first - owner_.batch_.first;
  }
  void multiply(ConstView m, View out, const kernels::Epilogue& epilogue) const override {
    block_->multiply(m, out, epilogue);
  }
  void multiply_transposed(ConstView delta, View out, bool add) const override {
    block_->multiply_transposed(delta, out, add);
    kernels::multiply(delta, owner_.turned_, owner_.slopes_.view().row_range(first_, delta.rows));
  }
  [[nodiscard]] float squared_length(std::size_t row) const override {
    return block_->squared_length(row);
  }
  void add_squares(float* sums) const override { block_->add_squares(sums); }
  [[nodiscard]] std::span<const kernels::Entry> entries(std::size_t row) const override {
    return block_->entries(row);
  }

 private:
  const LevelFactors& owner_;
  std::unique_ptr<RowBlock> block_;
  std::size_t first_ = 0;
};

LevelFactors::LevelFactors(const encode::EncodedSource& source, const encode::CodedRows& coded,
                           encode::Encoder& encoder, std::size_t batch_size)
    : source_(source), coded_(coded), encoder_(encoder), slopes_(batch_size, encoder.statistics()) {
  for (const encode::CategoryCode& code : encoder.categories)
    squares_.emplace_back(code.statistics.rows());
}

std::unique_ptr<encode::RowBlock> LevelFactors::open(std::size_t capacity) const {
  return std::make_unique<Block>(*this, source_.open(capacity));
}

void LevelFactors::prepare(Rows batch, ConstView first_weights) {
  batch_ = batch;
  if (turned_.empty()) turned_ = FloatMatrix(first_weights.columns, slopes_.columns());
  kernels::transpose(first_weights.row_range(source_.layout().numbers, slopes_.columns()), turned_);
}

// A level's first steps are damped by those of a usual row, or each would be as long as the rate.
void LevelFactors::update(float rate) {
  const std::span<const float> all = slopes_.storage();
  const float usual = kernels::squared_length(all.data(), all.size()) /
                      static_cast<float>(batch_.count * slopes_.columns());
  const std::size_t width = encoder_.statistics_width;
  const std::size_t categories = encoder_.categories.size();
  for (std::size_t c = 0, first = 0; c < categories; ++c) {
    encode::CategoryCode& code = encoder_.categories[c];
    if (!code.has_statistics) continue;
    for (std::size_t i = 0; i < batch_.count; ++i) {
      const std::size_t level = coded_.levels[batch_[i] * categories + c];
      const float* slope = &slopes_(i, first);
      float& square = squares_[c][level];
      for (std::size_t k = 0; k < width; ++k) square += slope[k] * slope[k];
      const float step = rate / std::sqrt(square + 20 * usual + 1e-30F);
      for (std::size_t k = 0; k < width; ++k) code.statistics(level, k) -= step * slope[k];
    }
    first += width;
  }
}

}  // namespace rankstream::compressing
