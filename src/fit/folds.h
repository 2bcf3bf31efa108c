#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/rows.h"

namespace rankstream::fitting {

/// What decides a row's fold. Each vector that is not empty has a value for every row.
struct FoldKeys {
  std::vector<double> strata = {};  ///< Classes or targets, to spread evenly.
  std::vector<double> groups = {};  ///< Equal ones stay together. NaN is a group of one.
  std::vector<double> times = {};
};

struct Fold {
  RowList training = {};
  RowList held_out = {};          ///< Of many rows, only a sample.
  RowList unsampled = {};         ///< The rest of those that it holds out.
  std::vector<bool> trains = {};  ///< For each row, whether it is among `training`.
};

/// Rows are cut into parts, of which each fold holds out several. A row's statistics of the targets
/// never come from its own part.
struct Folds {
  std::vector<Fold> all = {};
  std::size_t judged = 0;  ///< So many folds hold rows out. One more trains on all.
  std::vector<std::uint32_t> parts = {};
  std::size_t part_count = 0;
  bool in_time_order = false;  ///< Then later rows are in later parts.
};

/// The most folds that the keys allow.
[[nodiscard]] std::size_t most_folds(const FoldKeys& keys);

/// With both groups and times, a fold holds out later rows of groups that it has not learned from.
/// At most about `most_held_out` rows are held out by all the folds together.
[[nodiscard]] Folds make_folds(const FoldKeys& keys, std::size_t count, std::size_t most_held_out,
                               std::uint64_t seed);

}  // namespace rankstream::fitting
