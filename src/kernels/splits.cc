#include "kernels/splits.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <utility>

#include "core/random.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/splits.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/noise-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rankstream::kernels::HWY_NAMESPACE {
namespace {

// Four perfect shuffles transpose sixteen rows of sixteen bytes.
void pack_columns(std::span<const std::uint8_t* const> columns, std::size_t count,
                  std::uint8_t* rows, std::size_t width) {
#if HWY_TARGET == HWY_SCALAR
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t j = 0; j < columns.size(); ++j) rows[i * width + j] = columns[j][i];
  }
#else
  const hn::Full128<std::uint8_t> d;
  std::array<const std::uint8_t*, group_columns> from{};
  for (std::size_t j = 0; j < group_columns; ++j) from[j] = columns[j % columns.size()];
  for (std::size_t i = 0; i < count; i += group_columns) {
    hn::Vec<decltype(d)> bytes[2][group_columns];
#pragma GCC unroll 16
    for (std::size_t j = 0; j < group_columns; ++j) bytes[0][j] = hn::LoadU(d, from[j] + i);
#pragma GCC unroll 32
    for (std::size_t step = 0; step < 32; ++step) {
      const std::size_t side = step / 8 % 2;
      const std::size_t j = step % 8;
      bytes[1 - side][2 * j] = hn::InterleaveLower(d, bytes[side][j], bytes[side][j + 8]);
      bytes[1 - side][2 * j + 1] = hn::InterleaveUpper(d, bytes[side][j], bytes[side][j + 8]);
    }
#pragma GCC unroll 16
    for (std::size_t j = 0; j < group_columns; ++j)
      hn::StoreU(bytes[0][j], d, rows + (i + j) * width);
  }
#endif
}

// Rows of one group never collide within a histogram, but no processor scatters quicker than this.
template <std::size_t Columns = group_columns>
void add_rows(std::size_t columns, const std::uint8_t* HWY_RESTRICT bins, std::size_t width,
              const Terms* HWY_RESTRICT terms, std::span<const std::uint32_t> rows,
              Terms* HWY_RESTRICT sums) {
  if constexpr (Columns > 1) {
    if (columns < Columns) return add_rows<Columns - 1>(columns, bins, width, terms, rows, sums);
  }
  for (const std::uint32_t row : rows) {
    const std::uint8_t* own = bins + row * width;
    const Terms term = terms[row];
#pragma GCC unroll 16
    for (std::size_t j = 0; j < Columns; ++j) sums[own[j] * group_columns + j] += term;
  }
}

void fill_histogram(const PackedRows& packed, std::span<const std::uint32_t> rows, Terms* sums) {
  for (std::size_t lane = 0; lane < packed.columns; lane += group_columns) {
    const std::size_t size = packed.depth(lane) * group_columns;
    std::fill_n(sums, size, 0);
    add_rows(packed.columns - lane, packed.bins + lane, packed.width, packed.terms, rows, sums);
    sums += size;
  }
}

void subtract_histogram(const Terms* part, std::span<Terms> whole) {
  const hn::CappedTag<Terms, group_columns> d;
  for (std::size_t i = 0; i < whole.size(); i += hn::Lanes(d))
    hn::StoreU(hn::Sub(hn::LoadU(d, &whole[i]), hn::LoadU(d, part + i)), d, &whole[i]);
}

// Of the cuts that have these sums inside. 0 where a side is too light, or their order is wrong.
HWY_INLINE Vector score_of(Whole gradient, Whole curvature, Vector direction,
                           const SplitRule& rule) {
  const Floats d;
  const Whole rest = hn::Sub(whole(curvature_of(rule.total)), curvature);
  const Vector left = hn::ConvertTo(d, gradient);
  const Vector right = hn::ConvertTo(d, hn::Sub(whole(gradient_of(rule.total)), gradient));
  const Vector below_left = hn::Add(hn::ConvertTo(d, curvature), constant(rule.l2));
  const Vector below_right = hn::Add(hn::ConvertTo(d, rest), constant(rule.l2));
  const Vector first = hn::Mul(left, below_right);
  const Vector second = hn::Mul(right, below_left);
  const Vector above = hn::Add(hn::Mul(first, left), hn::Mul(second, right));
  const auto allowed =
      hn::And(hn::RebindMask(d, hn::Gt(hn::Min(curvature, rest), whole(rule.least - 1))),
              hn::Ge(hn::Mul(hn::Sub(first, second), direction), constant(0)));
  return hn::IfThenElseZero(allowed, hn::Div(above, hn::Mul(below_left, below_right)));
}

// Tries the cuts of a vector of lanes that start at bin `low`. Of equal ones, the lowest lane wins.
void scan(const PackedRows& packed, std::size_t lane, const Terms* sums, std::uint8_t low,
          const SplitRule& rule, Cut& best) {
  const Integers d;
  const Whole ordered = hn::LoadU(d, packed.ordered + lane);
  Whole gradient = hn::Zero(d);
  Whole curvature = hn::Zero(d);
  const Vector direction = hn::ConvertTo(Floats(), hn::LoadU(d, packed.directions + lane));
  Whole ends = hn::Zero(d);
  Vector scores = constant(0);
  const auto* halves = reinterpret_cast<const std::int32_t*>(sums);
  for (std::int32_t bin = low; bin < packed.tops[lane] + 1; ++bin) {
    const Whole first = hn::LoadU(d, halves + bin * 2 * group_columns);
    const Whole second = hn::LoadU(d, halves + bin * 2 * group_columns + lanes);
#if HWY_TARGET == HWY_SCALAR
    const auto [even, odd] = std::pair(first, second);
#else
    const Whole even = hn::ConcatEven(d, second, first);
    const Whole odd = hn::ConcatOdd(d, second, first);
#endif
    gradient = hn::Add(hn::And(gradient, ordered), odd);
    curvature = hn::Add(hn::And(curvature, ordered), even);
    const Vector score = score_of(gradient, curvature, bin > 0 ? direction : constant(0), rule);
    ends = hn::IfThenElse(hn::RebindMask(d, hn::Gt(score, scores)), whole(bin), ends);
    scores = hn::Max(scores, score);
  }
  HWY_ALIGN float found[lanes];
  HWY_ALIGN std::int32_t highs[lanes];
  hn::Store(scores, Floats(), found);
  hn::Store(ends, d, highs);
  for (std::uint32_t j = 0; j < lanes; ++j) {
    const auto own = static_cast<std::uint32_t>(lane + j);
    const auto high = static_cast<std::uint8_t>(highs[j]);
    if (found[j] > best.score || (found[j] == best.score && own < best.lane))
      best = {found[j], own, packed.ordered[own] != 0 ? low : high, high};
  }
}

Cut best_cut(const PackedRows& packed, const Terms* sums, const SplitRule& rule) {
  Cut best;
  const Terms* chosen = sums;
  for (std::size_t group = 0; group < packed.columns; group += group_columns) {
    for (std::size_t lane = group; lane < std::min(group + group_columns, packed.columns);
         lane += lanes) {
      const Terms* own = sums + lane - group;
      scan(packed, lane, own, 0, rule, best);
      bool gaps = false;
      for (std::size_t j = 0; j < lanes; ++j)
        gaps = gaps || (own[j] != 0 && packed.ordered[lane + j] != 0);
      if (gaps) scan(packed, lane, own, 1, rule, best);
    }
    if (best.lane >= group) chosen = sums + best.lane - group;
    sums += packed.depth(group) * group_columns;
  }
  if (best.score == 0) return best;
  for (std::size_t bin = best.low; bin <= best.high; ++bin)
    best.inside += chosen[bin * group_columns];
  // The cut lies halfway through the bins that these rows leave empty.
  std::int32_t next = best.high + 1;
  while (next <= packed.tops[best.lane] && chosen[next * group_columns] == 0) ++next;
  if (packed.ordered[best.lane] != 0 && best.high > 0)
    best.high = static_cast<std::uint8_t>(
        next > packed.tops[best.lane] ? next - 1 : (best.high + next - 1) / 2);
  return best;
}

constexpr std::size_t probes = 8;
using Probes = std::array<const std::uint8_t*, probes>;

// A cut ends between the least and the greatest bin of some rows. If those agree, it lies on either
// side of their bin. Without an order, it is the first row's bin.
HWY_INLINE void draw_cuts(const PackedRows& packed, std::size_t lane, const Probes& rows,
                          std::uint64_t key, Whole& low, Whole& high) {
  const Integers d;
  const Whole first = load_bytes(rows[0] + lane);
  Whole least = first;
  Whole most = first;
  for (std::size_t i = 1; i < probes; ++i) {
    const Whole bins = load_bytes(rows[i] + lane);
    least = hn::Min(least, bins);
    most = hn::Max(most, bins);
  }
  const Whole bits = noise(key, lane);
  const Whole coin = hn::And(bits, whole(1));
  const Whole gaps = hn::LoadU(d, packed.gaps + lane);
  const Whole within = hn::Add(least, hn::ShiftRight<16>(hn::Mul(bits, hn::Sub(most, least))));
  high = hn::IfThenElse(hn::Eq(least, most), hn::Sub(least, coin), within);
  high = hn::Min(high, hn::Sub(hn::LoadU(d, packed.tops + lane), whole(1)));
  high = hn::Max(high, hn::Sub(whole(1), gaps));
  low = hn::Min(hn::And(hn::ShiftRight<1>(bits), gaps), high);
  const auto unordered = hn::Eq(hn::LoadU(d, packed.ordered + lane), whole(0));
  high = hn::IfThenElse(unordered, first, high);
  low = hn::IfThenElse(unordered, first, low);
}

// Takes the lanes from `lane` on, as many vectors at a time as the registers hold.
template <std::size_t Vectors = (lanes == 16 ? 4 : 3)>
void try_cuts(const PackedRows& packed, std::size_t lane, std::span<const std::uint32_t> rows,
              const Probes& probed, const SplitRule& rule, std::uint64_t key, Cut& best) {
  const Integers d;
  // With this bias, one signed comparison tests both ends of a range.
  const Whole bias = whole(std::numeric_limits<std::int32_t>::min());
  const auto* halves = reinterpret_cast<const char*>(packed.terms);
  for (; lane + (Vectors - 1) * lanes < packed.columns; lane += Vectors * lanes) {
    Whole shifts[Vectors];
    Whole limits[Vectors];
    Whole gradients[Vectors];
    Whole curvatures[Vectors];
    for (std::size_t j = 0; j < Vectors; ++j) {
      draw_cuts(packed, lane + j * lanes, probed, key, shifts[j], limits[j]);
      shifts[j] = hn::Sub(bias, shifts[j]);
      limits[j] = hn::Add(hn::Add(limits[j], shifts[j]), whole(1));
      gradients[j] = curvatures[j] = hn::Zero(d);
    }
    for (const std::uint32_t row : rows) {
      const std::uint8_t* own = packed.bins + row * packed.width + lane;
      std::int32_t term[2];
      std::memcpy(term, halves + row * sizeof(Terms), sizeof(term[0]));
      std::memcpy(term + 1, halves + row * sizeof(Terms) + sizeof(term[0]), sizeof(term[0]));
      for (std::size_t j = 0; j < Vectors; ++j) {
        const auto inside = hn::Lt(hn::Add(load_bytes(own + j * lanes), shifts[j]), limits[j]);
        curvatures[j] = add_where(inside, curvatures[j], whole(term[0]));
        gradients[j] = add_where(inside, gradients[j], whole(term[1]));
      }
    }
    for (std::size_t j = 0; j < Vectors; ++j) {
      const Whole high = hn::Sub(hn::Sub(limits[j], shifts[j]), whole(1));
      const Whole direction = hn::IfThenElseZero(
          hn::Gt(high, whole(0)), hn::LoadU(d, packed.directions + lane + j * lanes));
      const Vector scores = hn::IfThenElseZero(
          hn::FirstN(Floats(), std::min(lanes, packed.columns - lane - j * lanes)),
          score_of(gradients[j], curvatures[j], hn::ConvertTo(Floats(), direction), rule));
      const Vector highest = hn::MaxOfLanes(Floats(), scores);
      if (hn::GetLane(highest) <= best.score) continue;
      const auto k = static_cast<std::size_t>(hn::FindFirstTrue(Floats(), hn::Eq(scores, highest)));
      best = {hn::GetLane(highest), static_cast<std::uint32_t>(lane + j * lanes + k),
              static_cast<std::uint8_t>(hn::ExtractLane(hn::Sub(bias, shifts[j]), k)),
              static_cast<std::uint8_t>(hn::ExtractLane(high, k)),
              make_terms(hn::ExtractLane(gradients[j], k), hn::ExtractLane(curvatures[j], k))};
    }
  }
  if constexpr (Vectors > 1) try_cuts<Vectors - 1>(packed, lane, rows, probed, rule, key, best);
}

Cut random_cut(const PackedRows& packed, std::span<const std::uint32_t> rows, const SplitRule& rule,
               std::uint64_t key) {
  Probes probed{};
  const std::size_t start = (scramble(key, 0) >> 32U) * rows.size() >> 32U;
  for (std::size_t i = 0; i < probes; ++i) {
    const std::size_t place = start + i * rows.size() / probes;
    probed[i] = packed.bins + rows[place - (place < rows.size() ? 0 : rows.size())] * packed.width;
  }
  Cut best;
  try_cuts(packed, 0, rows, probed, rule, key, best);
  return best;
}

}  // namespace
}  // namespace rankstream::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rankstream::kernels {

HWY_EXPORT(pack_columns);
HWY_EXPORT(fill_histogram);
HWY_EXPORT(subtract_histogram);
HWY_EXPORT(best_cut);
HWY_EXPORT(random_cut);

void pack_columns(std::span<const std::uint8_t* const> columns, std::size_t count,
                  std::uint8_t* rows, std::size_t width) {
  HWY_DYNAMIC_DISPATCH(pack_columns)(columns, count, rows, width);
}

void fill_histogram(const PackedRows& packed, std::span<const std::uint32_t> rows, Terms* sums) {
  HWY_DYNAMIC_DISPATCH(fill_histogram)(packed, rows, sums);
}

void subtract_histogram(const Terms* part, std::span<Terms> whole) {
  HWY_DYNAMIC_DISPATCH(subtract_histogram)(part, whole);
}

Cut best_cut(const PackedRows& packed, const Terms* sums, const SplitRule& rule) {
  return HWY_DYNAMIC_DISPATCH(best_cut)(packed, sums, rule);
}

Cut random_cut(const PackedRows& packed, std::span<const std::uint32_t> rows, const SplitRule& rule,
               std::uint64_t key) {
  return HWY_DYNAMIC_DISPATCH(random_cut)(packed, rows, rule, key);
}

// A row's side is a toss-up, so it is written to both, and kept by adding the outcome.
std::size_t partition(const PackedRows& packed, const Cut& cut, std::span<const std::uint32_t> rows,
                      std::uint32_t* out) {
  const std::uint8_t* bins = packed.bins + cut.lane;
  const std::size_t width = packed.width;
  const unsigned low = cut.low;
  const unsigned count = cut.high + 1 - low;
  std::uint32_t* end = out + rows.size();
  std::size_t inside = 0;
#pragma GCC unroll 4
  for (const std::uint32_t row : rows) {
    const unsigned bin = bins[row * width];
    out[inside] = (--end)[inside] = row;
    inside += bin - low < count ? 1 : 0;
  }
  return inside;
}

}  // namespace rankstream::kernels
#endif
