#pragma once

#include <cstddef>
#include <vector>

#include "encode/fit_encoder.h"
#include "fit/fit_data.h"
#include "trees/lesson.h"

namespace rankstream::fitting {

struct TreeRecipe {
  trees::Settings settings;
  std::size_t trees;  ///< At most.
};

/// Those that suit the data. If networks are tried too, there may be none.
[[nodiscard]] std::vector<TreeRecipe> tree_recipes(const FitData& data, const FitOptions& options);

[[nodiscard]] encode::SparseBins sparse_bins_for(const FitOptions& options);

}  // namespace rankstream::fitting
