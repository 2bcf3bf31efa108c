#include "kernels/halves.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/halves.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rankstream::kernels::HWY_NAMESPACE {
namespace {

using Bits = hn::Rebind<std::uint16_t, Floats>;
using Shorts = hn::Rebind<hwy::float16_t, Floats>;
using Words = hn::RebindToUnsigned<Floats>;

HWY_INLINE hn::Vec<Bits> narrowed(Vector x, HalfFormat format) {
  if (format == HalfFormat::float16) {
    constexpr float largest = 65504;
    const Vector within = hn::Clamp(x, constant(-largest), constant(largest));
    return hn::BitCast(Bits(), hn::DemoteTo(Shorts(), keep_nan(x, within)));
  }
  const auto rounded = hn::Add(hn::BitCast(Words(), x), hn::Set(Words(), 0x8000U));
  return hn::DemoteTo(Bits(),
                      hn::BitCast(hn::RebindToSigned<Floats>(), hn::ShiftRight<16>(rounded)));
}

HWY_INLINE Vector widened(hn::Vec<Bits> bits, HalfFormat format) {
  if (format == HalfFormat::float16) return hn::PromoteTo(Floats(), hn::BitCast(Shorts(), bits));
  return hn::BitCast(Floats(), hn::ShiftLeft<16>(hn::PromoteTo(Words(), bits)));
}

void narrow(ConstView values, Halves out, std::size_t first_row) {
  for (std::size_t i = 0; i < values.rows; ++i) {
    for (std::size_t j = 0; j < values.columns; j += lanes) {
      hn::StoreU(narrowed(hn::LoadU(Floats(), &values(i, j)), out.format), Bits(),
                 &out.bits(first_row + i, j));
    }
  }
}

void widen(Halves halves, Rows rows, View out) {
  constexpr std::size_t lookahead = 16;
  const std::size_t columns = halves.bits.columns;
  for (std::size_t i = 0; i < rows.count + lookahead; ++i) {
    for (std::size_t j = 0; i < rows.count && j < columns; j += 2 * vector_floats)
      __builtin_prefetch(&halves.bits(rows[i], j));
    if (i < lookahead) continue;
    const std::uint16_t* from = halves.bits.row(rows[i - lookahead]);
    float* to = out.row(i - lookahead);
    for (std::size_t j = 0; j < columns; j += lanes)
      hn::StoreU(widened(hn::LoadU(Bits(), from + j), halves.format), Floats(), to + j);
  }
}

}  // namespace
}  // namespace rankstream::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rankstream::kernels {

HWY_EXPORT(narrow);
HWY_EXPORT(widen);

void narrow(ConstView values, const Halves& out, std::size_t first_row) {
  HWY_DYNAMIC_DISPATCH(narrow)(values, out, first_row);
}

void widen(const Halves& halves, Rows rows, View out) {
  HWY_DYNAMIC_DISPATCH(widen)(halves, rows, out);
}

}  // namespace rankstream::kernels
#endif
