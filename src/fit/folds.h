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
  RowList held_out = {};  ///< Of many rows, only a sample.
  bool kept = true;       ///< Its networks are members of the ensemble.
};

/// Rows are cut into parts, of which each fold holds out several. A row's statistics of the targets
/// never come from its own part.
struct Folds {
  std::vector<Fold> all = {};
  std::size_t judged = 0;  ///< The first so many folds hold rows out. The others train on all.
  std::vector<std::uint32_t> parts = {};
  std::size_t part_count = 0;
  bool in_time_order = false;  ///< Then later rows are in later parts.
};

/// The most folds that the keys allow.
[[nodiscard]] std::size_t most_folds(const FoldKeys& keys);

/// At most about `most_held_out` rows are held out by all the folds together.
[[nodiscard]] Folds make_folds(const FoldKeys& keys, std::size_t count, std::size_t most_held_out,
                               std::uint64_t seed);

}  // namespace rankstream::fitting
