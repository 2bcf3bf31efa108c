#include "nets/stream/projection.h"

#include <utility>

#include "nets/stream/basis.h"

namespace rankstream::stream {

using kernels::HalfFormat;

HalfFormat ProjectedRows::half_format() const {
  const Scale scale = context_.settings.scale;
  return !context_.given_start && (scale == Scale::standard || scale == Scale::shared)
             ? HalfFormat::float16
             : HalfFormat::bfloat16;
}

kernels::Halves ProjectedRows::halves(Range columns) {
  const View floats = storage_;
  return {{reinterpret_cast<std::uint16_t*>(floats.data) + columns.first, floats.rows,
           columns.count, 2 * floats.stride},
          half_format()};
}

void ProjectedRows::round_columns(ConstView columns, std::size_t first) {
  const kernels::Halves out = halves({first, columns.columns});
  const encode::RowProduct product = row_product(context_, columns, exact_);
  for_each_part(context_, columns.columns, [&](Rows own) {
    constexpr std::size_t at_once = 416;
    FloatMatrix exact = FloatMatrix::for_overwrite(at_once, columns.columns);
    in_blocks(own, at_once, [&](Rows rows) {
      product(rows, exact);
      kernels::narrow(exact.view().row_range(0, rows.count), out, rows.first);
    });
  });
}

bool ProjectedRows::borrow(ConstView basis) {
  const PreparedData& data = context_.data;
  if (!data.projection || basis.columns == 0 || basis.columns > data.projection->basis.columns())
    return false;
  for (std::size_t i = 0; i < basis.rows; ++i) {
    if (!std::equal(basis.row(i), basis.row(i) + basis.columns,
                    data.projection->basis.view().row(i)))
      return false;
  }
  source_ = std::make_unique<encode::MatrixSource>(
      data.projection->rows.view().column_range(0, basis.columns));
  if (data.selection.empty()) return true;
  whole_ = std::move(source_);
  source_ = std::make_unique<encode::SubsetSource>(*whole_, data.selection);
  return true;
}

// A column comes out the same whether or not others are computed with it, and the form follows from
// the rank and the settings alone. So a resumed run has the same numbers.
void ProjectedRows::follow(ConstView basis, bool may_round, bool exact) {
  if (borrow(basis)) return;
  if (std::exchange(exact_, exact) != exact) filled_ = 0;
  const std::size_t rank = basis.columns;
  constexpr std::size_t cached_rows = 16384;  // Fewer stay in the cache as floats too.
  // Scores need the rows projected again, which is cheap only in integers.
  const bool pays = may_round && context_.costs.in_integers() &&
                    half_format() == HalfFormat::float16 && context_.total_rows >= cached_rows;
  const bool rounded = rank > 0 && (pays || context_.memory.must_round(rank));
  if (rank > capacity_ || rank == 0 || rounded != rounded_) {
    storage_ = {};
    rounded_ = rounded;
    capacity_ = context_.memory.capacity_for(rank);
    storage_ = FloatMatrix::for_overwrite(context_.source().rows(),
                                          rounded ? divide_up(capacity_, 2) : capacity_);
    filled_ = 0;
  }
  if (rank == 0) return;
  const std::size_t kept = std::exchange(filled_, rank) / vector_floats * vector_floats;
  const ConstView added = basis.column_range(kept, rank - kept);
  if (rounded) {
    round_columns(added, kept);
    source_ = std::make_unique<encode::MatrixSource>(halves({0, rank}));
  } else {
    project_rows(context_, added, storage_.view().column_range(kept, rank - kept), exact);
    source_ = std::make_unique<encode::MatrixSource>(storage_.view().column_range(0, rank));
  }
}

}  // namespace rankstream::stream
