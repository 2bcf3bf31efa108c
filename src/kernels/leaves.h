#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

/// From values to bins, and from bins to the leaves of a tree, for many rows side by side. Each
/// array of rows has room for a whole number of blocks.
namespace rankstream::kernels {

inline constexpr std::size_t leaf_block = 256;
/// Up to here, a leaf's number is a byte.
inline constexpr std::size_t most_routed_leaves = 256;

/// The rows of `leaf` whose bin in `column` is from `low` to `high` stay in it. The others move to
/// a new leaf: split s makes leaf s + 1.
struct Split {
  std::uint16_t leaf;
  std::uint16_t column;
  std::uint8_t low;
  std::uint8_t high;
};

/// 1 plus the number of edges below each value, or `gap` for NaN.
void find_bins(const float* values, std::size_t count, std::span<const float> edges,
               std::uint8_t gap, std::uint8_t* bins);

/// Applies every split to `count` rows of the columns, from row `first` on. It has no branches.
void find_leaves(std::span<const Split> splits, const std::uint8_t* const* columns,
                 std::size_t first, std::size_t count, std::uint8_t* leaves);

/// Adds to each score the value of its row's leaf.
void add_leaf_values(std::span<const float> values, const std::uint8_t* leaves, std::size_t count,
                     float* scores);

/// Adds up the gradients and the curvatures of each leaf's rows. `sums` has a pair for each leaf.
void sum_leaves(const float* gradients, const float* curvatures, const std::uint8_t* leaves,
                std::size_t count, std::span<double> sums);

/// Where the rows inside a split go, and then the others. A number that is no split's is a leaf's,
/// plus the number of splits.
using Children = std::array<std::uint16_t, 2>;

/// Takes up to a block of rows down a tree of any size that has a split, for as long as they go
/// together. Writes the node at which each was left alone, or else its leaf.
void descend(std::span<const Split> splits, const Children* children,
             const std::uint8_t* const* columns, std::size_t first, std::size_t count,
             std::uint16_t* nodes);

}  // namespace rankstream::kernels
