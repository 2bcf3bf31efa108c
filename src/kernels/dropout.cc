#include "kernels/dropout.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/dropout.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rankstream::kernels::HWY_NAMESPACE {
namespace {

void drop_out(View values, View slopes, bool after_relu, const std::uint32_t* keys, float rate) {
  const Floats d;
  const hn::RebindToUnsigned<Floats> words;
  const auto threshold = hn::Set(words, static_cast<std::uint32_t>(0x1p32 * rate));
  const Vector scale = constant(1 / (1 - rate));
  for (std::uint32_t j = 0; j < values.columns; j += lanes) {
    const auto places = hn::Mul(hn::Iota(words, j), hn::Set(words, 0x9E3779B9U));
    for (std::size_t i = 0; i < values.rows; ++i) {
      // Only the high bits are compared, and two odd multipliers mix those well.
      auto bits = hn::Xor(places, hn::Set(words, keys[i]));
      bits = hn::Mul(hn::Xor(bits, hn::ShiftRight<16>(bits)), hn::Set(words, 0x85EBCA6BU));
      bits = hn::Mul(hn::Xor(bits, hn::ShiftRight<13>(bits)), hn::Set(words, 0xC2B2AE35U));
      const Vector factor = hn::IfThenZeroElse(hn::RebindMask(d, hn::Lt(bits, threshold)), scale);
      const Vector value = hn::LoadU(d, &values(i, j));
      hn::StoreU(hn::Mul(value, factor), d, &values(i, j));
      hn::StoreU(after_relu ? gate(factor, value) : hn::Mul(hn::LoadU(d, &slopes(i, j)), factor), d,
                 &slopes(i, j));
    }
  }
}

}  // namespace
}  // namespace rankstream::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rankstream::kernels {

HWY_EXPORT(drop_out);

void drop_out(View values, View slopes, bool after_relu, const std::uint32_t* keys, float rate) {
  HWY_DYNAMIC_DISPATCH(drop_out)(values, slopes, after_relu, keys, rate);
}

}  // namespace rankstream::kernels
#endif
