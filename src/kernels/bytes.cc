#include "kernels/bytes.h"

#include <bit>
#include <cmath>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/bytes.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rankstream::kernels::HWY_NAMESPACE {
namespace {

// The tiles carry these integers in the bits of floats.
struct IntegerPairs {
  static constexpr std::size_t widest = many_registers ? 4 : 2;
  static constexpr bool whole = true;
  static HWY_INLINE Vector add(Vector a, Vector b, Vector sum) {
    const hn::RebindToSigned<Floats> d;
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3
    const hn::Repartition<std::int16_t, Floats> halves;
    auto unused = hn::Zero(d);
    return hn::BitCast(
        Floats(), hn::ReorderWidenMulAccumulate(d, hn::BitCast(halves, a), hn::BitCast(halves, b),
                                                hn::BitCast(d, sum), unused));
#else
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
#endif

void integer_product(const Operands& in, const float* bias) {
  const std::size_t vectors = divide_up(in.c.columns, lanes);
#if HWY_TARGET == HWY_AVX3
  if (__builtin_cpu_supports("avx512vnni") != 0) {
    strips<FusedIntegerPairs>(in, {.bias = bias}, vectors);
    return;
  }
#endif
  strips<IntegerPairs>(in, {.bias = bias}, vectors);
}

void multiply_bytes(ConstView a, const IntegerMatrix& b, const float* bias, View c) {
  if (c.rows > 0) integer_product({a.data, a.stride, 1, b.pairs, c, b.scales.view().data}, bias);
}

void widen_bytes(const std::uint8_t* bytes, std::size_t count, float* pairs) {
  std::size_t j = 0;
#if HWY_TARGET != HWY_SCALAR
  const hn::Repartition<std::uint16_t, Floats> halves;
  for (; j + 2 * lanes <= count; j += 2 * lanes) {
    const auto narrow = hn::LoadU(hn::Rebind<std::uint8_t, decltype(halves)>(), bytes + j);
    hn::StoreU(hn::BitCast(Floats(), hn::PromoteTo(halves, narrow)), Floats(), pairs + j / 2);
  }
#endif
  for (; j < count; j += 2) {
    const std::uint32_t next = j + 1 < count ? bytes[j + 1] : 0;
    pairs[j / 2] = std::bit_cast<float>(bytes[j] | next << 16U);
  }
}

}  // namespace
}  // namespace rankstream::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rankstream::kernels {

HWY_EXPORT(multiply_bytes);
HWY_EXPORT(widen_bytes);

bool has_integer_products() { return HWY_ARCH_X86_64 != 0; }

IntegerMatrix::IntegerMatrix(ConstView values)
    : pairs(divide_up(values.rows, 2), values.columns), scales(1, values.columns) {
  std::vector<float> peaks(values.columns);
  std::vector<float> sums(values.columns);
  for (std::size_t i = 0; i < values.rows; ++i) {
    for (std::size_t j = 0; j < values.columns; ++j) {
      peaks[j] = std::max(peaks[j], std::abs(values(i, j)));
      sums[j] += std::abs(values(i, j));
    }
  }
  // Rounding at most doubles an entry, so no sum of bytes times entries can pass 2^31.
  constexpr float largest_entry = 32767;
  constexpr float largest_sum = 0x1p30F / 256;
  for (std::size_t j = 0; j < values.columns; ++j)
    scales(0, j) = std::max({peaks[j] / largest_entry, sums[j] / largest_sum, 1e-37F});
  for (std::size_t i = 0; i < values.rows; ++i) {
    for (std::size_t j = 0; j < values.columns; ++j) {
      // This sum leaves the nearest whole number in its last bits.
      const auto entry = std::bit_cast<std::uint32_t>(values(i, j) / scales(0, j) + 0x1.8p23F);
      float& pair = pairs(i / 2, j);
      pair = std::bit_cast<float>(std::bit_cast<std::uint32_t>(pair) | (entry & 0xFFFFU)
                                                                           << (16 * (i % 2)));
    }
  }
}

FloatMatrix IntegerMatrix::times(std::span<const double> row) const {
  std::vector<double> sums(pairs.columns());
  for (std::size_t i = 0; i < row.size(); ++i) {
    for (std::size_t j = 0; j < sums.size(); ++j) {
      const std::uint32_t bits = std::bit_cast<std::uint32_t>(pairs(i / 2, j)) >> (16 * (i % 2));
      sums[j] += row[i] * static_cast<std::int16_t>(bits);
    }
  }
  FloatMatrix product(1, sums.size());
  for (std::size_t j = 0; j < sums.size(); ++j)
    product(0, j) = static_cast<float>(sums[j] * scales(0, j));
  return product;
}

void widen_bytes(const std::uint8_t* bytes, std::size_t count, float* pairs) {
  HWY_DYNAMIC_DISPATCH(widen_bytes)(bytes, count, pairs);
}

void multiply_bytes(ConstView a, const IntegerMatrix& b, const float* bias, View c) {
  HWY_DYNAMIC_DISPATCH(multiply_bytes)(a, b, bias, c);
}

}  // namespace rankstream::kernels
#endif
