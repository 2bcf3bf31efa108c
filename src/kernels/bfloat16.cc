// A word holds two bfloat16, so these products run on the tiles of the plain ones at half the
// depth. Term k is paired with term k + ceil(depth / 2), which takes no shuffle in either factor.

#include "kernels/bfloat16.h"

#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/bfloat16.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rankstream::kernels::HWY_NAMESPACE {
namespace {

constexpr std::uint32_t upper_half = 0xFFFF0000U;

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
// Highway has no target with this instruction.
struct NativePairs : FloatTerms {
  static HWY_INLINE Vector add(Vector a, Vector b, Vector sum) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
    return sum;
  }
};
#else
using NativePairs = PortablePairs;
#endif

// Without `high`, the upper halves are zero.
template <class D>
HWY_INLINE void pair_up(D d, const float* low, const float* high, float* out) {
  const hn::RebindToUnsigned<D> u;
  const auto rounded = [&](const float* from) HWY_ATTR {
    return hn::Add(hn::BitCast(u, hn::LoadU(d, from)), hn::Set(u, 0x8000U));
  };
  auto words = hn::ShiftRight<16>(rounded(low));
  if (high != nullptr) words = hn::OrAnd(words, rounded(high), hn::Set(u, upper_half));
  hn::StoreU(hn::BitCast(d, words), d, out);
}

// Reads exactly `count` floats of each: the last vector may overlap the one before it.
template <class D = Floats>
HWY_INLINE void pair_runs(const float* low, const float* high, std::size_t count, float* out) {
  constexpr std::size_t size = hn::MaxLanes(D());
  if constexpr (size > 1) {
    if (count < size) {
      pair_runs<hn::CappedTag<float, (size > 4 ? 4 : 1)>>(low, high, count, out);
      return;
    }
  }
  for (std::size_t next = 0; next < count; next += size) {
    const std::size_t j = std::min(next, count - size);
    pair_up(D(), low + j, moved(high, j), out + j);
  }
}

View room_for(FloatMatrix& scratch, std::size_t rows, std::size_t columns) {
  if (scratch.rows() < rows || scratch.columns() < columns) {
    const std::size_t most_rows = std::max(scratch.rows(), rows);
    scratch = FloatMatrix::for_overwrite(most_rows, std::max(scratch.columns(), columns));
  }
  return {scratch.view().data, rows, columns, scratch.view().stride};
}

ConstView pair_rows(ConstView m, std::size_t columns, FloatMatrix& scratch) {
  const View out = room_for(scratch, divide_up(m.rows, 2), columns);
  for (std::size_t k = 0; k < out.rows; ++k) {
    const float* high = k + out.rows < m.rows ? m.row(k + out.rows) : nullptr;
    pair_runs(m.row(k), high, columns, out.row(k));
  }
  return out;
}

ConstView pair_columns(ConstView m, FloatMatrix& scratch) {
  const View out = room_for(scratch, m.rows, divide_up(m.columns, 2));
  const std::size_t pairs = m.columns / 2;
  for (std::size_t i = 0; i < m.rows; ++i) {
    pair_runs(m.row(i), m.row(i) + out.columns, pairs, out.row(i));
    pair_runs(m.row(i) + pairs, nullptr, out.columns - pairs, out.row(i) + pairs);
  }
  return out;
}

void paired_product(ConstView a, bool transposed, ConstView b, View c, const Epilogue& last,
                    bool native) {
  thread_local FloatMatrix left_scratch;
  thread_local FloatMatrix right_scratch;
  if (c.rows == 0) return;
  const ConstView left = transposed
                             ? pair_rows({a.data, b.rows, c.rows, a.stride}, c.rows, left_scratch)
                             : pair_columns({a.data, c.rows, b.rows, a.stride}, left_scratch);
  const std::size_t vectors = divide_up(c.columns, lanes);
  const Operands in{left.data, transposed ? 1 : left.stride, transposed ? left.stride : 1,
                    pair_rows(b, vectors * lanes, right_scratch), c};
  if (native) {
    strips<NativePairs>(in, last, vectors);
  } else {
    strips<PortablePairs>(in, last, vectors);
  }
}

void narrow_to_bfloat16(const float* values, std::size_t count, std::uint16_t* halves) {
  const hn::RebindToUnsigned<Floats> words;
  const hn::Rebind<std::uint16_t, Floats> narrow;
  std::size_t j = 0;
  for (; j + lanes <= count; j += lanes) {
    const auto bits =
        hn::Add(hn::BitCast(words, hn::LoadU(Floats(), values + j)), hn::Set(words, 0x8000U));
    const auto upper = hn::BitCast(hn::RebindToSigned<Floats>(), hn::ShiftRight<16>(bits));
    hn::StoreU(hn::DemoteTo(narrow, upper), narrow, halves + j);
  }
  for (; j < count; ++j)
    halves[j] =
        static_cast<std::uint16_t>((std::bit_cast<std::uint32_t>(values[j]) + 0x8000U) >> 16U);
}

void widen_bfloat16(const std::uint16_t* halves, std::size_t count, float* values) {
  const hn::RebindToUnsigned<Floats> words;
  std::size_t j = 0;
  for (; j + lanes <= count; j += lanes) {
    const auto narrow = hn::LoadU(hn::Rebind<std::uint16_t, Floats>(), halves + j);
    hn::StoreU(hn::BitCast(Floats(), hn::ShiftLeft<16>(hn::PromoteTo(words, narrow))), Floats(),
               values + j);
  }
  for (; j < count; ++j) values[j] = std::bit_cast<float>(std::uint32_t{halves[j]} << 16U);
}

}  // namespace
}  // namespace rankstream::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rankstream::kernels {

HWY_EXPORT(paired_product);
HWY_EXPORT(narrow_to_bfloat16);
HWY_EXPORT(widen_bfloat16);

void narrow_to_bfloat16(const float* values, std::size_t count, std::uint16_t* halves) {
  HWY_DYNAMIC_DISPATCH(narrow_to_bfloat16)(values, count, halves);
}

void widen_bfloat16(const std::uint16_t* halves, std::size_t count, float* values) {
  HWY_DYNAMIC_DISPATCH(widen_bfloat16)(halves, count, values);
}

bool has_bfloat16() {
#if HWY_ARCH_X86_64
  return __builtin_cpu_supports("avx512bf16") != 0;
#else
  return false;
#endif
}

void multiply_bfloat16(ConstView a, bool transposed, ConstView b, View c,
                       const Epilogue& epilogue) {
  HWY_DYNAMIC_DISPATCH(paired_product)(a, transposed, b, c, epilogue, has_bfloat16());
}

}  // namespace rankstream::kernels
#endif
