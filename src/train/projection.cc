#include "train/projection.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "train/basis.h"

namespace rankstream::training {
namespace {

using Halves = BasicView<const std::uint16_t>;

class HalfBlock final : public features::FloatBlock {
 public:
  HalfBlock(Halves all, std::size_t capacity) : all_(all), rows_(capacity, all.columns) {}

  void load(features::Rows rows) override {
    constexpr std::size_t lookahead = 8;
    for (std::size_t i = 0; i < rows.count + lookahead; ++i) {
      for (std::size_t j = 0; i < rows.count && j < all_.columns; j += 2 * vector_floats)
        __builtin_prefetch(all_.row(rows[i]) + j);
      if (i < lookahead) continue;
      const std::uint16_t* from = all_.row(rows[i - lookahead]);
      std::transform(from, from + all_.columns, rows_.view().row(i - lookahead),
                     [](std::uint32_t half) { return std::bit_cast<float>(half << 16U); });
    }
    hold(rows_.view().row_range(0, rows.count));
  }

 private:
  Halves all_;
  FloatMatrix rows_;
};

class HalfSource final : public features::RowSource {
 public:
  explicit HalfSource(Halves all) : all_(all) {}

  [[nodiscard]] std::size_t rows() const override { return all_.rows; }
  [[nodiscard]] std::size_t features() const override { return all_.columns; }
  [[nodiscard]] std::unique_ptr<features::RowBlock> open(std::size_t capacity) const override {
    return std::make_unique<HalfBlock>(all_, capacity);
  }

 private:
  Halves all_;
};

}  // namespace

BasicView<std::uint16_t> Projection::halves() {
  const View floats = storage_;
  return {reinterpret_cast<std::uint16_t*>(floats.data), floats.rows, capacity_, 2 * floats.stride};
}

void Projection::round_columns(ConstView columns, std::size_t first) {
  const auto out = halves().column_range(first, columns.columns);
  for_each_block(job_, columns.columns, [&](features::Rows rows, const features::RowBlock& block) {
    FloatMatrix exact = FloatMatrix::for_overwrite(rows.count, columns.columns);
    block.multiply(columns, exact, {});
    for (std::size_t i = 0; i < rows.count; ++i) {
      const float* from = exact.view().row(i);
      std::transform(from, from + out.columns, out.row(rows[i]), [](float value) {
        return static_cast<std::uint16_t>((std::bit_cast<std::uint32_t>(value) + 0x8000U) >> 16U);
      });
    }
  });
}

// A column comes out the same whether or not others are computed with it, and the form follows from
// the rank alone. So a resumed run has the same numbers.
void Projection::follow(ConstView basis) {
  const std::size_t rank = basis.columns;
  const bool rounded = rank > 0 && job_.room.must_round(rank);
  if (rank > capacity_ || rank == 0 || rounded != rounded_) {
    storage_ = {};
    rounded_ = rounded;
    capacity_ = job_.room.capacity_for(rank);
    storage_ = FloatMatrix::for_overwrite(job_.source().rows(),
                                          rounded ? divide_up(capacity_, 2) : capacity_);
    filled_ = 0;
  }
  if (rank == 0) return;
  const std::size_t kept = std::exchange(filled_, rank) / vector_floats * vector_floats;
  const ConstView added = basis.column_range(kept, rank - kept);
  if (rounded) {
    round_columns(added, kept);
    source_ = std::make_unique<HalfSource>(halves().column_range(0, rank));
  } else {
    project_rows(job_, added, storage_.view().column_range(kept, rank - kept));
    source_ = std::make_unique<features::MatrixSource>(storage_.view().column_range(0, rank));
  }
}

}  // namespace rankstream::training
