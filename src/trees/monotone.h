#pragma once

#include <span>

#include "kernels/leaves.h"
#include "trees/lesson.h"

namespace rankstream::trees {

/// Bounds a tree's leaves so that it keeps the directions of its columns. Below a split of such a
/// column, no leaf on one side passes the midpoint of the two sides' means. `weights` are the
/// leaves' own in those means.
void keep_directions(std::span<const kernels::Split> splits, std::span<const Column> columns,
                     std::span<const double> weights, std::span<float> values);

}  // namespace rankstream::trees
