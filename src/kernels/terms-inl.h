// How a tile multiplies words that hold several narrow numbers. Highway includes this once per
// target.
#if defined(RANKSTREAM_KERNELS_TERMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RANKSTREAM_KERNELS_TERMS_INL_H
#undef RANKSTREAM_KERNELS_TERMS_INL_H
#else
#define RANKSTREAM_KERNELS_TERMS_INL_H
#endif

#include "kernels/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rankstream::kernels::HWY_NAMESPACE {

inline constexpr std::uint32_t upper_half = 0xFFFF0000U;

// Of bfloat16.
struct PortablePairs {
  static constexpr std::size_t widest = 2;
  static constexpr bool whole = false;
  static HWY_INLINE Vector add(Vector a, Vector b, Vector sum) {
    const hn::RebindToUnsigned<Floats> u;
    const auto upper = [&](Vector x) HWY_ATTR {
      return hn::BitCast(Floats(), hn::And(hn::BitCast(u, x), hn::Set(u, upper_half)));
    };
    const auto lower = [&](Vector x) HWY_ATTR {
      return hn::BitCast(Floats(), hn::ShiftLeft<16>(hn::BitCast(u, x)));
    };
    return hn::MulAdd(lower(a), lower(b), hn::MulAdd(upper(a), upper(b), sum));
  }
};

#if HWY_TARGET == HWY_AVX3
// Not every processor of this target has the instruction.
struct NativePairs : FloatTerms {
  static HWY_INLINE Vector add(Vector a, Vector b, Vector sum) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
    return sum;
  }
};
#else
using NativePairs = PortablePairs;
#endif

// The tiles carry these integers in the bits of floats.
struct IntegerPairs {
  static constexpr std::size_t widest = many_registers ? 4 : 2;
  static constexpr bool whole = true;
  static HWY_INLINE Vector add(Vector a, Vector b, Vector sum) {
#if HWY_TARGET == HWY_AVX2
    // Left to itself, GCC takes all the products first, and has no registers left for the sums.
    Vector terms;
    asm("vpmaddwd %3, %2, %1; vpaddd %1, %0, %0"
        : "+x"(sum.raw), "=&x"(terms.raw)
        : "x"(a.raw), "x"(b.raw));
    return sum;
#elif HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3
    const hn::RebindToSigned<Floats> d;
    const hn::Repartition<std::int16_t, Floats> halves;
    auto unused = hn::Zero(d);
    return hn::BitCast(
        Floats(), hn::ReorderWidenMulAccumulate(d, hn::BitCast(halves, a), hn::BitCast(halves, b),
                                                hn::BitCast(d, sum), unused));
#else
    const hn::RebindToSigned<Floats> d;
    const auto upper = [&](Vector x) HWY_ATTR { return hn::ShiftRight<16>(hn::BitCast(d, x)); };
    const auto lower = [&](Vector x) HWY_ATTR {
      return hn::ShiftRight<16>(hn::ShiftLeft<16>(hn::BitCast(d, x)));
    };
    const auto terms = hn::Add(hn::Mul(upper(a), upper(b)), hn::Mul(lower(a), lower(b)));
    return hn::BitCast(Floats(), hn::Add(hn::BitCast(d, sum), terms));
#endif
  }
};

#if HWY_TARGET == HWY_AVX3
// The same in one instruction, which not every processor of this target has.
struct FusedIntegerPairs : IntegerPairs {
  static HWY_INLINE Vector add(Vector a, Vector b, Vector sum) {
    asm("vpdpwssd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
    return sum;
  }
};

// Four unsigned bytes of the left factor, times four signed ones.
struct FusedByteQuads : IntegerPairs {
  static HWY_INLINE Vector add(Vector a, Vector b, Vector sum) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
    return sum;
  }
};
#endif

}  // namespace rankstream::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
