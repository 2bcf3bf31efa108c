#include "kernels/cells.h"

#include <algorithm>
#include <array>
#include <new>
#include <type_traits>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cells.cc"
#include <hwy/aligned_allocator.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rankstream::kernels::HWY_NAMESPACE {
namespace {

template <class D, class T>
HWY_INLINE hn::Vec<D> widen(D d, const T* cells) {
  using Wide = hn::TFromD<D>;
  if constexpr (hn::MaxLanes(D()) == 1) {
    return hn::Set(d, static_cast<Wide>(*cells));
  } else if constexpr (std::is_same_v<T, Wide>) {
    return hn::LoadU(d, cells);
  } else if constexpr (std::is_same_v<T, float>) {
    return hn::PromoteTo(d, hn::LoadU(hn::Rebind<T, D>(), cells));
  } else {
    const auto whole =
        hn::PromoteTo(hn::Rebind<std::int32_t, D>(), hn::LoadU(hn::Rebind<T, D>(), cells));
    if constexpr (std::is_same_v<Wide, float>) {
      return hn::ConvertTo(d, whole);
    } else {
      return hn::PromoteTo(d, whole);
    }
  }
}

template <class Wide, class T>
struct Scale {
  const T* cells;
  const Wide* fill;
  const Wide* offset;
  const float* factor;
  float* out;

  template <class D>
  HWY_INLINE void operator()(D d, std::size_t j) const {
    auto x = widen(d, cells + j);
    if constexpr (std::is_floating_point_v<T>) {
      x = hn::IfThenElse(hn::IsNaN(x), hn::LoadU(d, fill + j), x);
    }
    x = hn::Sub(x, hn::LoadU(d, offset + j));
    const hn::Rebind<float, D> narrow;
    if constexpr (std::is_same_v<Wide, float>) {
      hn::StoreU(hn::Mul(x, hn::LoadU(narrow, factor + j)), narrow, out + j);
    } else {
      hn::StoreU(hn::Mul(hn::DemoteTo(narrow, x), hn::LoadU(narrow, factor + j)), narrow, out + j);
    }
  }
};

template <class T>
struct Add {
  std::span<const WeightedRow> rows;
  Totals totals;

  template <class D>
  HWY_INLINE void operator()(D d, std::size_t j) const {
    const auto shift = hn::LoadU(d, totals.shift + j);
    auto weight = hn::LoadU(d, totals.weight + j);
    auto sum = hn::LoadU(d, totals.sum + j);
    auto squares = hn::LoadU(d, totals.squares + j);
    auto lowest = hn::LoadU(d, totals.lowest + j);
    auto highest = hn::LoadU(d, totals.highest + j);
    auto fraction = hn::LoadU(d, totals.fraction + j);
    for (const WeightedRow& row : rows) {
      auto x = widen(d, std::get<const T*>(row.cells) + j);
      auto w = hn::Set(d, row.weight);
      // The shift is one of the column's own values, so it cannot move the extremes.
      if constexpr (std::is_floating_point_v<T>) {
        w = hn::IfThenZeroElse(hn::IsNaN(x), w);
        x = hn::IfThenElse(hn::IsNaN(x), shift, x);
      }
      const auto y = hn::Sub(x, shift);
      const auto wy = hn::Mul(w, y);
      weight = hn::Add(weight, w);
      sum = hn::Add(sum, wy);
      squares = hn::MulAdd(wy, y, squares);
      lowest = hn::Min(lowest, x);
      highest = hn::Max(highest, x);
      fraction = hn::Max(fraction, hn::Abs(hn::MulSub(x, x, x)));
    }
    hn::StoreU(weight, d, totals.weight + j);
    hn::StoreU(sum, d, totals.sum + j);
    hn::StoreU(squares, d, totals.squares + j);
    hn::StoreU(lowest, d, totals.lowest + j);
    hn::StoreU(highest, d, totals.highest + j);
    hn::StoreU(fraction, d, totals.fraction + j);
  }
};

// Whole vectors of Wide, then quarters of a cache line, then single elements.
template <class Wide, class Operation>
HWY_INLINE void each(std::size_t count, Operation operation) {
  const hn::ScalableTag<Wide> whole;
  const hn::CappedTag<Wide, 16 / sizeof(Wide)> part;
  std::size_t j = 0;
  for (; j + hn::Lanes(whole) <= count; j += hn::Lanes(whole)) operation(whole, j);
  for (; j + hn::Lanes(part) <= count; j += hn::Lanes(part)) operation(part, j);
  for (; j < count; ++j) operation(hn::CappedTag<Wide, 1>(), j);
}

template <class T>
// NOLINTNEXTLINE(readability-non-const-parameter): Scale writes through it.
void scale_typed(const T* cells, std::size_t count, const Affine& affine, float* out) {
  if constexpr (!std::is_same_v<T, double>) {
    if (affine.narrow_offset != nullptr) {
      each<float>(count, Scale<float, T>{cells, affine.narrow_fill, affine.narrow_offset,
                                         affine.factor, out});
      return;
    }
  }
  each<double>(count, Scale<double, T>{cells, affine.fill, affine.offset, affine.factor, out});
}

void scale_cells(ArrayView::Pointer cells, std::size_t count, const Affine& affine, float* out) {
  if (const auto* bytes = std::get_if<const std::uint8_t*>(&cells)) {
    scale_typed(*bytes, count, affine, out);
  } else if (const auto* floats = std::get_if<const float*>(&cells)) {
    scale_typed(*floats, count, affine, out);
  } else {
    scale_typed(std::get<const double*>(cells), count, affine, out);
  }
}

// Whole numbers give the same totals as doubles do, in far fewer vectors. Each of these holds a
// number for every column, over at most 256 rows.
struct ByteTotals {
  std::uint16_t* sums;
  std::uint16_t* high_squares;  // The upper bytes of the squares.
  std::uint16_t* squares;       // These overflow, but with the upper bytes they tell the rest.
  std::uint16_t* highest;
  std::uint16_t* lowest;
};

constexpr std::size_t byte_rows = 8;

// This takes the columns from `first` on that fill one vector of 16-bit numbers. Meanwhile it asks
// for the same columns of the `later` rows.
template <class D>
HWY_INLINE void add_bytes(D d, const std::uint8_t* const* rows, const std::uint8_t* const* later,
                          std::size_t first, ByteTotals totals) {
  auto sums = hn::LoadU(d, totals.sums + first);
  auto high_squares = hn::LoadU(d, totals.high_squares + first);
  auto squares = hn::LoadU(d, totals.squares + first);
  auto highest = hn::LoadU(d, totals.highest + first);
  auto lowest = hn::LoadU(d, totals.lowest + first);
  for (std::size_t i = 0; i < byte_rows; ++i) {
    __builtin_prefetch(later[i] + first);
    const auto x = hn::PromoteTo(d, hn::LoadU(hn::Rebind<std::uint8_t, D>(), rows[i] + first));
    const auto square = hn::Mul(x, x);
    sums = hn::Add(sums, x);
    high_squares = hn::Add(high_squares, hn::ShiftRight<8>(square));
    squares = hn::Add(squares, square);
    highest = hn::Max(highest, x);
    lowest = hn::Min(lowest, x);
  }
  hn::StoreU(sums, d, totals.sums + first);
  hn::StoreU(high_squares, d, totals.high_squares + first);
  hn::StoreU(squares, d, totals.squares + first);
  hn::StoreU(highest, d, totals.highest + first);
  hn::StoreU(lowest, d, totals.lowest + first);
}

// Of a multiple of `byte_rows` rows, and at most 65,536, whose squares then fit 32 bits.
void add_unweighted_bytes(std::span<const WeightedRow> rows, std::size_t count,
                          const Totals& totals) {
  constexpr std::size_t lookahead = 2 * byte_rows;
  const std::size_t stride = round_up(count, 2 * vector_floats);
  const auto numbers = hwy::AllocateAligned<std::uint16_t>(5 * stride);
  if (!numbers) throw std::bad_alloc();
  std::fill_n(numbers.get(), 4 * stride, 0);
  std::uint16_t* const all = numbers.get();
  const ByteTotals found{all, all + stride, all + 2 * stride, all + 3 * stride, all + 4 * stride};
  std::fill_n(found.lowest, count, 255);
  std::vector<std::uint32_t> sums(count);
  std::vector<std::uint32_t> squares(count);
  for (std::size_t i = 0; i < rows.size(); i += byte_rows) {
    std::array<const std::uint8_t*, byte_rows> own{};
    std::array<const std::uint8_t*, byte_rows> later{};
    for (std::size_t k = 0; k < byte_rows; ++k) {
      own[k] = std::get<const std::uint8_t*>(rows[i + k].cells);
      later[k] =
          std::get<const std::uint8_t*>(rows[std::min(i + k + lookahead, rows.size() - 1)].cells);
    }
    each<std::uint16_t>(count, [&](auto d, std::size_t j)
                                   HWY_ATTR { add_bytes(d, own.data(), later.data(), j, found); });
    if ((i + byte_rows) % 256 != 0 && i + byte_rows < rows.size()) continue;
    for (std::size_t j = 0; j < count; ++j) {
      const std::uint32_t high = 256U * found.high_squares[j];
      sums[j] += found.sums[j];
      squares[j] += high + static_cast<std::uint16_t>(found.squares[j] - high);
    }
    std::fill_n(all, 3 * stride, 0);
  }
  const auto weight = static_cast<double>(rows.size());
  for (std::size_t j = 0; j < count; ++j) {
    const double shift = totals.shift[j];
    const double sum = sums[j];
    const double most = found.highest[j];
    totals.weight[j] += weight;
    totals.sum[j] += sum - weight * shift;
    totals.squares[j] += squares[j] + shift * (weight * shift - 2 * sum);
    totals.lowest[j] = std::min<double>(totals.lowest[j], found.lowest[j]);
    totals.highest[j] = std::max(totals.highest[j], most);
    totals.fraction[j] = std::max(totals.fraction[j], most * (most - 1));
  }
}

void add_group(std::span<const WeightedRow> rows, std::size_t count, const Totals& totals) {
  if (std::holds_alternative<const std::uint8_t*>(rows[0].cells)) {
    each<double>(count, Add<std::uint8_t>{rows, totals});
  } else if (std::holds_alternative<const float*>(rows[0].cells)) {
    each<double>(count, Add<float>{rows, totals});
  } else {
    each<double>(count, Add<double>{rows, totals});
  }
}

void add_cells(std::span<const WeightedRow> rows, std::size_t count, const Totals& totals) {
  const bool whole = std::holds_alternative<const std::uint8_t*>(rows[0].cells) &&
                     std::ranges::all_of(rows, [](auto& row) { return row.weight == 1; });
  while (whole && rows.size() >= byte_rows) {
    const std::size_t some = std::min<std::size_t>(rows.size() / byte_rows * byte_rows, 65536);
    add_unweighted_bytes(rows.first(some), count, totals);
    rows = rows.subspan(some);
  }
  constexpr std::size_t at_once = 12;  // As many streams as the prefetcher follows.
  for (std::size_t first = 0; first < rows.size(); first += at_once)
    add_group(rows.subspan(first, std::min(at_once, rows.size() - first)), count, totals);
}

float squared_length(const float* values, std::size_t count) {
  const Floats d;
  Vector even = hn::Zero(d);
  Vector odd = hn::Zero(d);
  std::size_t j = 0;
  for (; j + 2 * lanes <= count; j += 2 * lanes) {
    const Vector x = hn::LoadU(d, values + j);
    const Vector y = hn::LoadU(d, values + j + lanes);
    even = hn::MulAdd(x, x, even);
    odd = hn::MulAdd(y, y, odd);
  }
  float sum = hn::GetLane(hn::SumOfLanes(d, hn::Add(even, odd)));
  for (; j < count; ++j) sum += values[j] * values[j];
  return sum;
}

}  // namespace
}  // namespace rankstream::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rankstream::kernels {

HWY_EXPORT(scale_cells);
HWY_EXPORT(add_cells);
HWY_EXPORT(squared_length);

void scale_cells(ArrayView::Pointer cells, std::size_t count, const Affine& affine, float* out) {
  HWY_DYNAMIC_DISPATCH(scale_cells)(cells, count, affine, out);
}

void add_cells(std::span<const WeightedRow> rows, std::size_t count, const Totals& totals) {
  if (!rows.empty()) HWY_DYNAMIC_DISPATCH(add_cells)(rows, count, totals);
}

float squared_length(const float* values, std::size_t count) {
  return HWY_DYNAMIC_DISPATCH(squared_length)(values, count);
}

}  // namespace rankstream::kernels
#endif
