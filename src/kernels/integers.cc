#include "kernels/integers.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/integers.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/pairs-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rankstream::kernels::HWY_NAMESPACE {
namespace {

bool bytes_pay() {
#if HWY_TARGET == HWY_AVX3
  return __builtin_cpu_supports("avx512vnni") != 0;
#else
  return false;
#endif
}

bool integers_pay() { return bytes_pay() || HWY_TARGET == HWY_AVX2; }

void integer_product(const Operands& in, const Epilogue& last) {
  const std::size_t vectors = divide_up(in.c.columns, lanes);
#if HWY_TARGET == HWY_AVX3
  if (bytes_pay()) {
    strips<FusedIntegerPairs>(in, last, vectors);
    return;
  }
#endif
  strips<IntegerPairs>(in, last, vectors);
}

// This sum leaves the nearest whole number in its last bits.
template <class D>
HWY_INLINE auto whole_in_upper_half(D d, hn::Vec<D> x, hn::Vec<D> factor) {
  const auto sum = hn::MulAdd(x, factor, hn::Set(d, 0x1.8p23F));
  return hn::ShiftLeft<16>(hn::BitCast(hn::RebindToUnsigned<D>(), sum));
}

// A factor of a product, as pairs of integers. Each run of its terms is scaled to one length, so no
// entry passes 2^15 and no sum 2^31.
class ScaledFactor {
 public:
  // The terms of a sum lie along a row.
  ConstView take_rows(ConstView m) {
    const Floats d;
    float* squares = start(m.rows);
    for (std::size_t i = 0; i < m.rows; ++i) {
      const float* row = m.row(i);
      Vector sums[2] = {hn::Zero(d), hn::Zero(d)};
      std::size_t j = 0;
      const auto add = [&](Vector& sum, std::size_t place) HWY_ATTR {
        sum = hn::MulAdd(hn::LoadU(d, row + place), hn::LoadU(d, row + place), sum);
      };
      for (; j + 2 * lanes <= m.columns; j += 2 * lanes) {
        add(sums[0], j);
        add(sums[1], j + lanes);
      }
      // Terms that are counted twice only leave more room.
      for (; j < m.columns && m.columns >= lanes; j += lanes)
        add(sums[0], std::min(j, m.columns - lanes));
      float sum = hn::GetLane(hn::SumOfLanes(d, hn::Add(sums[0], sums[1])));
      for (; j < m.columns; ++j) sum += row[j] * row[j];
      squares[i] = sum;
    }
    const float* factors = finish(m.rows);
    const auto round_of = [&](std::size_t i) HWY_ATTR {
      return [factor = factors[i]](auto own, auto x, std::size_t /*place*/)
                 HWY_ATTR { return whole_in_upper_half(own, x, hn::Set(own, factor)); };
    };
    return pair_columns(m, round_of, pairs_);
  }

  // They lie down a column.
  ConstView take_columns(ConstView m) {
    float* squares = start(m.columns);
    constexpr std::size_t ways = 4;
    in_vectors(m.columns, [&](auto d, std::size_t j) HWY_ATTR {
      hn::Vec<decltype(d)> sums[ways];
      for (auto& sum : sums) sum = hn::Zero(d);
      const auto add = [&](auto& sum, std::size_t k) HWY_ATTR {
        sum = hn::MulAdd(hn::LoadU(d, &m(k, j)), hn::LoadU(d, &m(k, j)), sum);
      };
      std::size_t k = 0;
      for (; k + ways <= m.rows; k += ways) {
        for (std::size_t way = 0; way < ways; ++way) add(sums[way], k + way);
      }
      for (; k < m.rows; ++k) add(sums[0], k);
      hn::StoreU(hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3])), d, squares + j);
    });
    const auto round = [factors = finish(m.columns)](auto d, auto x, std::size_t j) HWY_ATTR {
      return whole_in_upper_half(d, x, hn::LoadU(d, factors + j));
    };
    return pair_rows(m, round, pairs_);
  }

  // What a unit of each run is worth.
  [[nodiscard]] const float* scales() const { return scales_.view().row(0); }

 private:
  float* start(std::size_t runs) {
    float* squares = room_for(scales_, 2, round_up(runs, vector_floats)).row(0);
    std::fill(squares + runs, squares + round_up(runs, vector_floats), 0.0F);
    return squares;
  }

  // Turns the squared lengths into scales, and returns their inverses. NaN stays in the scales.
  const float* finish(std::size_t runs) {
    const Floats d;
    // What is left up to 2^15 is for the rounding of millions of terms.
    constexpr float length = 32000;
    const View out = scales_;
    for (std::size_t j = 0; j < runs; j += lanes) {
      const Vector own = hn::Sqrt(at_least(1e-26F, hn::LoadU(d, &out(0, j))));
      hn::StoreU(hn::Mul(own, constant(1 / length)), d, &out(0, j));
      hn::StoreU(hn::Div(constant(length), own), d, &out(1, j));
    }
    return out.row(1);
  }

  FloatMatrix scales_;
  FloatMatrix pairs_;
};

void multiply_int16(ConstView a, bool transposed, ConstView b, View c, const Epilogue& last) {
  thread_local ScaledFactor left;
  thread_local ScaledFactor right;
  if (c.rows == 0 || c.columns == 0) return;
  const ConstView terms = transposed ? left.take_columns({a.data, b.rows, c.rows, a.stride})
                                     : left.take_rows({a.data, c.rows, b.rows, a.stride});
  const ConstView others =
      right.take_columns({b.data, b.rows, round_up(c.columns, lanes), b.stride});
  integer_product({terms.data, transposed ? 1 : terms.stride, transposed ? terms.stride : 1, others,
                   c, right.scales(), left.scales()},
                  last);
}

void multiply_bytes(ConstView a, const IntegerMatrix& b, const float* bias, View c) {
  if (c.rows == 0) return;
  const Operands in{a.data, a.stride, 1, b.words, c, b.scales.view().data};
#if HWY_TARGET == HWY_AVX3
  if (b.per_word == 4) {
    strips<FusedByteQuads>(in, {.bias = bias}, divide_up(c.columns, lanes));
    return;
  }
#endif
  integer_product(in, {.bias = bias});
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

HWY_EXPORT(bytes_pay);
HWY_EXPORT(integers_pay);
HWY_EXPORT(multiply_int16);
HWY_EXPORT(multiply_bytes);
HWY_EXPORT(widen_bytes);

bool has_integer_products() { return HWY_DYNAMIC_DISPATCH(integers_pay)(); }

void multiply_int16(ConstView a, bool transposed, ConstView b, View c, const Epilogue& epilogue) {
  HWY_DYNAMIC_DISPATCH(multiply_int16)(a, transposed, b, c, epilogue);
}

bool has_byte_products() { return HWY_DYNAMIC_DISPATCH(bytes_pay)(); }

namespace {

constexpr float rounder =
    0x1.8p23F;  // A sum with it has the nearest whole number in its last bits.
constexpr float largest_byte = 127;

// For each column, its largest entry over `largest`.
std::vector<float> units_of(ConstView values, float largest) {
  std::vector<float> units(values.columns, 1e-37F);
  for (std::size_t i = 0; i < values.rows; ++i) {
    for (std::size_t j = 0; j < values.columns; ++j)
      units[j] = std::max(units[j], std::abs(values(i, j)) * (1 / largest));
  }
  return units;
}

bool are_whole(ConstView values, std::span<const float> units) {
  float worst = 0;
  for (std::size_t i = 0; i < values.rows && worst < 1e-3F; ++i) {
    for (std::size_t j = 0; j < values.columns; ++j) {
      const float entry = values(i, j) / units[j];
      worst = std::max(worst, std::abs(entry + rounder - rounder - entry));
    }
  }
  return worst < 1e-3F;
}

}  // namespace

FloatMatrix round_to_bytes(ConstView values) {
  const std::vector<float> units = units_of(values, largest_byte);
  FloatMatrix rounded(values.rows, values.columns);
  for (std::size_t i = 0; i < values.rows; ++i) {
    for (std::size_t j = 0; j < values.columns; ++j)
      rounded(i, j) = (values(i, j) / units[j] + rounder - rounder) * units[j];
  }
  return rounded;
}

IntegerMatrix::IntegerMatrix(ConstView values) : scales(1, values.columns) {
  // Rounding at most doubles an entry, so no sum of bytes times entries can pass 2^31.
  constexpr float largest_sum = 0x1p30F / 256;
  std::vector<float> units = units_of(values, largest_byte);
  if (has_byte_products() && static_cast<float>(values.rows) * largest_byte <= largest_sum &&
      are_whole(values, units)) {
    per_word = 4;
  } else {
    std::vector<float> sums(values.columns);
    for (std::size_t i = 0; i < values.rows; ++i) {
      for (std::size_t j = 0; j < values.columns; ++j) sums[j] += std::abs(values(i, j));
    }
    units = units_of(values, 32767);
    for (std::size_t j = 0; j < values.columns; ++j)
      units[j] = std::max(units[j], sums[j] / largest_sum);
  }
  std::ranges::copy(units, scales.view().data);
  words = FloatMatrix(divide_up(values.rows, per_word), values.columns);
  const std::size_t bits = 32 / per_word;
  for (std::size_t i = 0; i < values.rows; ++i) {
    float* row = words.view().row(i / per_word);
    const std::size_t shift = bits * (i % per_word);
    for (std::size_t j = 0; j < values.columns; ++j) {
      const auto entry = std::bit_cast<std::uint32_t>(values(i, j) / units[j] + rounder);
      row[j] = std::bit_cast<float>(std::bit_cast<std::uint32_t>(row[j]) |
                                    (entry & ((1U << bits) - 1)) << shift);
    }
  }
}

FloatMatrix IntegerMatrix::times(std::span<const double> row) const {
  std::vector<double> sums(words.columns());
  const std::size_t bits = 32 / per_word;
  for (std::size_t i = 0; i < row.size(); ++i) {
    const float* own = words.view().row(i / per_word);
    const std::size_t above = 32 - bits * (i % per_word + 1);
    for (std::size_t j = 0; j < sums.size(); ++j)
      sums[j] += row[i] * (std::bit_cast<std::int32_t>(own[j]) << above >> (32 - bits));
  }
  FloatMatrix product(1, sums.size());
  for (std::size_t j = 0; j < sums.size(); ++j)
    product(0, j) = static_cast<float>(sums[j] * scales(0, j));
  return product;
}

void IntegerMatrix::pack(std::span<const std::uint8_t> row, float* out) const {
  if (per_word == 2) {
    HWY_DYNAMIC_DISPATCH(widen_bytes)(row.data(), row.size(), out);
    return;
  }
  out[words.rows() - 1] = 0;
  std::memcpy(out, row.data(), row.size());
}

void multiply_bytes(ConstView a, const IntegerMatrix& b, const float* bias, View c) {
  HWY_DYNAMIC_DISPATCH(multiply_bytes)(a, b, bias, c);
}

}  // namespace rankstream::kernels
#endif
