#include "kernels/lookup.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/lookup.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rankstream::kernels::HWY_NAMESPACE {
namespace {

// These two take the columns from `column` on, as many at a time as the registers hold.

template <std::size_t Vectors = 8>
void look_up_from(EntryRows rows, ConstView table, View out, std::size_t column) {
  const Floats d;
  for (; column + (Vectors - 1) * lanes < out.columns; column += Vectors * lanes) {
    for (std::size_t i = 0; i < out.rows; ++i) {
      Vector sums[Vectors];
      for (std::size_t j = 0; j < Vectors; ++j) sums[j] = hn::LoadU(d, &out(i, column + j * lanes));
      for (std::size_t k = rows.starts[i]; k < rows.starts[i + 1]; ++k) {
        const float* row = table.row(rows.entries[k].index) + column;
        const Vector value = constant(rows.entries[k].value);
        for (std::size_t j = 0; j < Vectors; ++j)
          sums[j] = hn::MulAdd(value, hn::LoadU(d, row + j * lanes), sums[j]);
      }
      for (std::size_t j = 0; j < Vectors; ++j) hn::StoreU(sums[j], d, &out(i, column + j * lanes));
    }
  }
  if constexpr (Vectors > 1) look_up_from<Vectors - 1>(rows, table, out, column);
}

template <std::size_t Vectors = 8>
void scatter_from(EntryRows rows, ConstView delta, View table, std::size_t column) {
  const Floats d;
  for (; column + (Vectors - 1) * lanes < delta.columns; column += Vectors * lanes) {
    for (std::size_t i = 0; i < delta.rows; ++i) {
      Vector terms[Vectors];
      for (std::size_t j = 0; j < Vectors; ++j)
        terms[j] = hn::LoadU(d, &delta(i, column + j * lanes));
      for (std::size_t k = rows.starts[i], end = rows.starts[i + 1]; k < end; ++k) {
        float* row = table.row(rows.entries[k].index) + column;
        const Vector value = constant(rows.entries[k].value);
        for (std::size_t j = 0; j < Vectors; ++j)
          hn::StoreU(hn::MulAdd(value, terms[j], hn::LoadU(d, row + j * lanes)), d,
                     row + j * lanes);
      }
    }
  }
  if constexpr (Vectors > 1) scatter_from<Vectors - 1>(rows, delta, table, column);
}

void look_up(EntryRows rows, ConstView table, View out) { look_up_from(rows, table, out, 0); }

void scatter(EntryRows rows, ConstView delta, View table) { scatter_from(rows, delta, table, 0); }

void sum_chains(ConstView terms, const std::uint8_t* chained, View sums) {
  const Floats d;
  for (std::size_t r = 0; r < terms.rows; ++r) {
    for (std::size_t j = 0; j < terms.columns; j += lanes) {
      const Vector before = chained[r] != 0 ? hn::LoadU(d, &sums(r - 1, j)) : hn::Zero(d);
      hn::StoreU(hn::Add(before, hn::LoadU(d, &terms(r, j))), d, &sums(r, j));
    }
  }
}

void sum_chains_backwards(const std::uint8_t* chained, View sums) {
  const Floats d;
  for (std::size_t r = sums.rows; r-- > 1;) {
    for (std::size_t j = 0; chained[r] != 0 && j < sums.columns; j += lanes)
      hn::StoreU(hn::Add(hn::LoadU(d, &sums(r - 1, j)), hn::LoadU(d, &sums(r, j))), d,
                 &sums(r - 1, j));
  }
}

void clip_softly(View values, float bound) {
  const Floats d;
  for (std::size_t i = 0; i < values.rows; ++i) {
    for (std::size_t j = 0; j < values.columns; j += lanes) {
      const Vector x = hn::LoadU(d, &values(i, j));
      const Vector square = hn::MulAdd(hn::Mul(x, x), constant(1 / (bound * bound)), constant(1));
      hn::StoreU(hn::Div(x, hn::Sqrt(square)), d, &values(i, j));
    }
  }
}

}  // namespace
}  // namespace rankstream::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rankstream::kernels {

HWY_EXPORT(look_up);
HWY_EXPORT(scatter);
HWY_EXPORT(sum_chains);
HWY_EXPORT(sum_chains_backwards);
HWY_EXPORT(clip_softly);

void look_up(EntryRows rows, ConstView table, View out) {
  HWY_DYNAMIC_DISPATCH(look_up)(rows, table, out);
}

void scatter(EntryRows rows, ConstView delta, View table) {
  HWY_DYNAMIC_DISPATCH(scatter)(rows, delta, table);
}

void sum_chains(ConstView terms, const std::uint8_t* chained, View sums) {
  HWY_DYNAMIC_DISPATCH(sum_chains)(terms, chained, sums);
}

void sum_chains_backwards(const std::uint8_t* chained, View sums) {
  HWY_DYNAMIC_DISPATCH(sum_chains_backwards)(chained, sums);
}

void clip_softly(View values, float bound) { HWY_DYNAMIC_DISPATCH(clip_softly)(values, bound); }

}  // namespace rankstream::kernels
#endif
