// Whole-number vectors, and random bits in them. Highway includes this once per target.
#if defined(RANKSTREAM_KERNELS_NOISE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RANKSTREAM_KERNELS_NOISE_INL_H
#undef RANKSTREAM_KERNELS_NOISE_INL_H
#else
#define RANKSTREAM_KERNELS_NOISE_INL_H
#endif

#include <cstdint>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rankstream::kernels::HWY_NAMESPACE {

using Integers = hn::RebindToSigned<Floats>;
using Whole = hn::Vec<Integers>;

HWY_INLINE Whole whole(std::int32_t value) { return hn::Set(Integers(), value); }

/// first, first + 1, ... Highway's Iota fills its lanes one by one.
HWY_INLINE Whole count_from(std::size_t first) {
  HWY_ALIGN static constexpr std::int32_t steps[vector_floats]{0, 1, 2,  3,  4,  5,  6,  7,
                                                               8, 9, 10, 11, 12, 13, 14, 15};
  return hn::Add(hn::Load(Integers(), steps), whole(static_cast<std::int32_t>(first)));
}

/// For the positions from `first` on, 16 bits that follow from the key and the position alone.
HWY_INLINE Whole noise(std::uint64_t key, std::size_t first) {
  const hn::RebindToUnsigned<Floats> d;
  auto x = hn::BitCast(d, count_from(key + first));
  for (const std::uint32_t odd : {0x9E3779B1U, static_cast<std::uint32_t>(key >> 32U) | 1U}) {
    x = hn::Mul(x, hn::Set(d, odd));
    x = hn::Xor(x, hn::ShiftRight<15>(x));
  }
  return hn::BitCast(Integers(), hn::ShiftRight<16>(hn::Mul(x, hn::Set(d, 0x85EBCA6BU))));
}

/// Widens one byte for each lane.
HWY_INLINE Whole load_bytes(const std::uint8_t* bytes) {
  return hn::PromoteTo(Integers(), hn::LoadU(hn::Rebind<std::uint8_t, Integers>(), bytes));
}

/// sum + term where the mask is set, and else sum.
HWY_INLINE Whole add_where(hn::Mask<Integers> mask, Whole sum, Whole term) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  return Whole{_mm512_mask_add_epi32(sum.raw, mask.raw, sum.raw, term.raw)};
#else
  return hn::Add(sum, hn::IfThenElseZero(mask, term));
#endif
}

}  // namespace rankstream::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
