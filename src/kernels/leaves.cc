#include "kernels/leaves.h"

#include <algorithm>
#include <bit>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/leaves.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/noise-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rankstream::kernels::HWY_NAMESPACE {
namespace {

template <std::size_t Vectors = 4>
void bin_from(const float* values, std::size_t count, std::span<const float> edges,
              std::uint8_t gap, std::uint8_t* bins) {
  const Floats d;
  const hn::Rebind<std::uint8_t, Floats> bytes;
  std::size_t i = 0;
  for (; i + (Vectors - 1) * lanes < count; i += Vectors * lanes) {
    Vector x[Vectors];
    Whole below[Vectors];
    for (std::size_t j = 0; j < Vectors; ++j) {
      x[j] = hn::LoadU(d, values + i + j * lanes);
      below[j] = hn::IfThenElse(hn::RebindMask(Integers(), hn::IsNaN(x[j])), whole(gap), whole(1));
    }
    for (const float edge : edges) {
      for (std::size_t j = 0; j < Vectors; ++j)
        below[j] =
            add_where(hn::RebindMask(Integers(), hn::Gt(x[j], constant(edge))), below[j], whole(1));
    }
    for (std::size_t j = 0; j < Vectors; ++j)
      hn::StoreU(hn::DemoteTo(bytes, below[j]), bytes, bins + i + j * lanes);
  }
  if constexpr (Vectors > 1) {
    if (i < count) bin_from<1>(values + i, count - i, edges, gap, bins + i);
  }
}

void find_bins(const float* values, std::size_t count, std::span<const float> edges,
               std::uint8_t gap, std::uint8_t* bins) {
  bin_from(values, count, edges, gap, bins);
}

void find_leaves(std::span<const Split> splits, const std::uint8_t* const* columns,
                 std::size_t first, std::size_t count, std::uint8_t* leaves) {
  const hn::CappedTag<std::int8_t, 64> d;
  constexpr std::size_t width = hn::MaxLanes(d);
  constexpr std::size_t vectors = leaf_block / 64;
  const auto each = [&](unsigned byte)
                        HWY_ATTR { return hn::Set(d, static_cast<std::int8_t>(byte)); };
  for (std::size_t i = 0; i < count; i += vectors * width) {
    hn::Vec<decltype(d)> found[vectors];
    for (auto& leaf : found) leaf = hn::Zero(d);
    auto fresh = hn::Zero(d);
    for (const Split& split : splits) {
      const auto* bins = reinterpret_cast<const std::int8_t*>(columns[split.column]) + first + i;
      // With this shift, one signed comparison tests both ends of the range.
      const auto shift = hn::Sub(each(128), each(split.low));
      const auto limit = hn::Add(each(split.high), shift);
      const auto parent = each(split.leaf);
      fresh = hn::Add(fresh, each(1));
      // The columns are too many for the processor to see that each is read in order.
      for (std::size_t j = 0; j < vectors * width && i + vectors * width < count; j += 64)
        __builtin_prefetch(bins + vectors * width + j);
      for (std::size_t j = 0; j < vectors; ++j) {
        const auto outside = hn::Gt(hn::Add(hn::LoadU(d, bins + j * width), shift), limit);
        found[j] = hn::IfThenElse(hn::And(outside, hn::Eq(found[j], parent)), fresh, found[j]);
      }
    }
    for (std::size_t j = 0; j < vectors; ++j)
      hn::StoreU(found[j], d, reinterpret_cast<std::int8_t*>(leaves) + i + j * width);
  }
}

// A set of rows is 64 bits. Every set is written to both lists, and kept by adding the outcome.
void descend(std::span<const Split> splits, const Children* children,
             const std::uint8_t* const* columns, std::size_t first, std::size_t count,
             std::uint16_t* nodes) {
  const hn::CappedTag<std::int8_t, 64> d;
  constexpr std::size_t width = hn::MaxLanes(d);
  struct Set {
    std::uint64_t rows;
    std::uint32_t first;
    std::uint16_t node;
  };
  std::array<std::array<Set, leaf_block / 2 + 1>, 2> moving;
  std::array<Set, leaf_block + 1> stopped;
  std::size_t sets = 0;
  std::size_t ends = 0;
  for (std::uint32_t i = 0; i < count; i += 64)
    moving[0][sets++] = {~std::uint64_t{0} >> (64 - std::min<std::size_t>(count - i, 64)), i, 0};
  for (std::size_t side = 0; sets > 0; side = 1 - side) {
    for (const Set& set : std::span(moving[side]).first(std::exchange(sets, 0))) {
      const Split split = splits[set.node];
      const auto* bins =
          reinterpret_cast<const std::int8_t*>(columns[split.column]) + first + set.first;
      const auto shift = hn::Set(d, static_cast<std::int8_t>(128 - split.low));
      const auto limit = hn::Set(d, static_cast<std::int8_t>(128 - split.low + split.high));
      std::uint64_t outside = 0;
      for (std::size_t j = 0; j < 64; j += width) {
        std::uint64_t bits = 0;
        hn::StoreMaskBits(d, hn::Gt(hn::Add(hn::LoadU(d, bins + j), shift), limit),
                          reinterpret_cast<std::uint8_t*>(&bits));
        outside |= bits << j;
      }
      const Children next = children[set.node];
      for (const Set own : {Set{set.rows & ~outside, set.first, next[0]},
                            Set{set.rows & outside, set.first, next[1]}}) {
        const std::size_t goes_on = static_cast<std::size_t>((own.rows & (own.rows - 1)) != 0) &
                                    static_cast<std::size_t>(own.node < splits.size());
        moving[1 - side][sets] = stopped[ends] = own;
        sets += goes_on;
        ends += static_cast<std::size_t>(own.rows != 0) - goes_on;
      }
    }
  }
  for (const Set& set : std::span(stopped).first(ends)) {
    for (std::uint64_t rows = set.rows; rows != 0; rows &= rows - 1)
      nodes[set.first + static_cast<std::size_t>(std::countr_zero(rows))] = set.node;
  }
}

// The values lie in so many registers.
template <std::size_t Vectors>
HWY_INLINE Vector pick(const Vector* values, Whole leaves) {
  if constexpr (Vectors == 1) {
    const Whole within = hn::And(leaves, whole(lanes - 1));
    return hn::TableLookupLanes(values[0], hn::IndicesFromVec(Floats(), within));
  } else {
    const auto upper = hn::RebindMask(Floats(), hn::TestBit(leaves, whole(Vectors / 2 * lanes)));
    return hn::IfThenElse(upper, pick<Vectors / 2>(values + Vectors / 2, leaves),
                          pick<Vectors / 2>(values, leaves));
  }
}

template <std::size_t Vectors = 1>
void add_picked(std::span<const float> values, const std::uint8_t* leaves, std::size_t count,
                float* scores) {
  if constexpr (2 * Vectors > lanes) {
    for (std::size_t i = 0; i < count; ++i) scores[i] += values[leaves[i]];
  } else if (values.size() > Vectors * lanes) {
    add_picked<2 * Vectors>(values, leaves, count, scores);
  } else {
    const Floats d;
    HWY_ALIGN float padded[Vectors * lanes] = {};
    std::ranges::copy(values, padded);
    Vector table[Vectors];
    for (std::size_t j = 0; j < Vectors; ++j) table[j] = hn::Load(d, padded + j * lanes);
    for (std::size_t i = 0; i < count; i += lanes)
      hn::StoreU(hn::Add(hn::LoadU(d, scores + i), pick<Vectors>(table, load_bytes(leaves + i))), d,
                 scores + i);
  }
}

void add_leaf_values(std::span<const float> values, const std::uint8_t* leaves, std::size_t count,
                     float* scores) {
  add_picked(values, leaves, count, scores);
}

// Neighbouring rows add to different copies, or each would wait for the one before.
void sum_leaves(const float* gradients, const float* curvatures, const std::uint8_t* leaves,
                std::size_t count, std::span<double> sums) {
  constexpr std::size_t copies = 4;
  constexpr std::size_t exact_run = 16384;
  HWY_ALIGN float partial[most_routed_leaves][copies][2];
  for (std::size_t first = 0; first < count; first += exact_run) {
    std::fill_n(&partial[0][0][0], sums.size() * copies, 0);
    for (std::size_t i = first; i < std::min(count, first + exact_run); i += copies) {
#if HWY_TARGET == HWY_SCALAR
      for (std::size_t j = 0; j < copies; ++j) {
        partial[leaves[i + j]][j][0] += gradients[i + j];
        partial[leaves[i + j]][j][1] += curvatures[i + j];
      }
#else
      const hn::Full128<float> four;
      const hn::Full64<float> two;
      const auto slopes = hn::LoadU(four, gradients + i);
      const auto bends = hn::LoadU(four, curvatures + i);
      const auto early = hn::InterleaveLower(four, slopes, bends);
      const auto late = hn::InterleaveUpper(four, slopes, bends);
      const hn::Vec<decltype(two)> pairs[copies]{hn::LowerHalf(early), hn::UpperHalf(two, early),
                                                 hn::LowerHalf(late), hn::UpperHalf(two, late)};
      for (std::size_t j = 0; j < copies; ++j) {
        float* own = partial[leaves[i + j]][j];
        hn::Store(hn::Add(hn::Load(two, own), pairs[j]), two, own);
      }
#endif
    }
    for (std::size_t k = 0; k < sums.size(); ++k) {
      for (const auto& copy : partial[k / 2]) sums[k] += copy[k % 2];
    }
  }
}

}  // namespace
}  // namespace rankstream::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rankstream::kernels {

HWY_EXPORT(find_bins);
HWY_EXPORT(find_leaves);
HWY_EXPORT(descend);
HWY_EXPORT(add_leaf_values);
HWY_EXPORT(sum_leaves);

void find_bins(const float* values, std::size_t count, std::span<const float> edges,
               std::uint8_t gap, std::uint8_t* bins) {
  HWY_DYNAMIC_DISPATCH(find_bins)(values, count, edges, gap, bins);
}

void find_leaves(std::span<const Split> splits, const std::uint8_t* const* columns,
                 std::size_t first, std::size_t count, std::uint8_t* leaves) {
  HWY_DYNAMIC_DISPATCH(find_leaves)(splits, columns, first, count, leaves);
}

void descend(std::span<const Split> splits, const Children* children,
             const std::uint8_t* const* columns, std::size_t first, std::size_t count,
             std::uint16_t* nodes) {
  HWY_DYNAMIC_DISPATCH(descend)(splits, children, columns, first, count, nodes);
}

void add_leaf_values(std::span<const float> values, const std::uint8_t* leaves, std::size_t count,
                     float* scores) {
  HWY_DYNAMIC_DISPATCH(add_leaf_values)(values, leaves, count, scores);
}

void sum_leaves(const float* gradients, const float* curvatures, const std::uint8_t* leaves,
                std::size_t count, std::span<double> sums) {
  HWY_DYNAMIC_DISPATCH(sum_leaves)(gradients, curvatures, leaves, count, sums);
}

}  // namespace rankstream::kernels
#endif
