#pragma once

#include "fit/family.h"

namespace rankstream::fitting {

/// Boosted trees, boosted trees with random thresholds, and a forest of such trees.
[[nodiscard]] const Family& tree_family();

}  // namespace rankstream::fitting
