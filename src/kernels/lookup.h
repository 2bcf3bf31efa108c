#pragma once

#include <cstdint>
#include <span>

#include "kernels/sparse.h"

/// A layer as a table look-up. All matrices have padded rows.
namespace rankstream::kernels {

/// The entries of some rows: those of row i run from `starts[i]` to `starts[i + 1]`.
struct EntryRows {
  const Entry* entries;
  const std::size_t* starts;
};

/// Adds to each row of `out` its entries' values times the rows of `table` that they name.
void look_up(EntryRows rows, ConstView table, View out);

/// The transpose: adds each row of `delta`, times its entries' values, to those rows of `table`.
void scatter(EntryRows rows, ConstView delta, View table);

/// Row r of `sums` is row r of `terms`, plus row r - 1 of `sums` where `chained[r]` is set.
void sum_chains(ConstView terms, const std::uint8_t* chained, View sums);

/// The transpose, in place.
void sum_chains_backwards(const std::uint8_t* chained, View sums);

/// x = x / sqrt(1 + (x / bound)^2), for the inputs beside those that are looked up.
void clip_softly(View values, float bound);

}  // namespace rankstream::kernels
