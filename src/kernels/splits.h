#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

/// The search for a tree's splits. Each lane of a vector works on a column of its own, so running
/// sums need no shuffles. Sums are whole numbers: they are exact in any order and on any processor.
namespace rankstream::kernels {

/// Columns are packed in groups of so many.
inline constexpr std::size_t group_columns = 16;

/// A gradient in the upper half and a curvature in the lower, so that one addition sums both.
using Terms = std::uint64_t;

[[nodiscard]] constexpr Terms make_terms(std::int32_t gradient, std::int32_t curvature) {
  return Terms{static_cast<std::uint32_t>(gradient)} << 32U | static_cast<std::uint32_t>(curvature);
}
[[nodiscard]] constexpr std::int32_t gradient_of(Terms terms) {
  return static_cast<std::int32_t>(terms >> 32U);
}
[[nodiscard]] constexpr std::int32_t curvature_of(Terms terms) {
  return static_cast<std::int32_t>(terms);
}

/// The columns that a tree may split, row by row. The arrays of lanes have `width` entries.
struct PackedRows {
  const std::uint8_t* bins;
  std::size_t columns;
  std::size_t width;  ///< The columns, rounded up to whole groups.
  const Terms* terms;
  const std::int32_t* tops;     ///< Each lane's highest bin; 0 past the columns. They never rise.
  const std::int32_t* ordered;  ///< -1, or 0 if a split takes one bin apart.
  const std::int32_t* gaps;     ///< 1 if bin 0, that of the gaps, may be in use, and else 0.
  /// 1 if the higher bins of a cut must not get the lower value, -1 for the reverse, and else 0.
  const std::int32_t* directions;

  /// The bins of a histogram's group that starts at this lane.
  [[nodiscard]] std::size_t depth(std::size_t lane) const {
    return static_cast<std::size_t>(tops[lane]) + 1;
  }
};

/// What the splits of one node are judged by, in the units of its terms.
struct SplitRule {
  Terms total;
  float l2;
  std::int32_t least;  ///< The curvature that each side must have; at least 1.
};

/// It parts the rows whose bin is from `low` to `high` from the others.
struct Cut {
  float score = 0;  ///< Over both sides, the sum of gradient^2 / (curvature + l2). 0 for no cut.
  std::uint32_t lane = 0;
  std::uint8_t low = 0;
  std::uint8_t high = 0;
  Terms inside = 0;
};

/// Transposes up to a group of columns into rows that lie `width` apart. `count` is a multiple of
/// 16.
void pack_columns(std::span<const std::uint8_t* const> columns, std::size_t count,
                  std::uint8_t* rows, std::size_t width);

/// Writes each group's bins x lanes sums, one group after the other.
void fill_histogram(const PackedRows& packed, std::span<const std::uint32_t> rows, Terms* sums);
void subtract_histogram(const Terms* part, std::span<Terms> whole);

/// The best of all cuts. Gaps may go to either side.
[[nodiscard]] Cut best_cut(const PackedRows& packed, const Terms* sums, const SplitRule& rule);

/// The best of one random cut for each column, among the values that the rows have. It needs no
/// histogram.
[[nodiscard]] Cut random_cut(const PackedRows& packed, std::span<const std::uint32_t> rows,
                             const SplitRule& rule, std::uint64_t key);

/// Copies the rows inside the cut to the start of `out`, and the others to its end. Returns the
/// number of the first.
std::size_t partition(const PackedRows& packed, const Cut& cut, std::span<const std::uint32_t> rows,
                      std::uint32_t* out);

}  // namespace rankstream::kernels
