#pragma once

#include <cstddef>
#include <vector>

#include "compress/survey.h"

namespace rankstream::compressing {

/// Something that the first layer can do without.
struct Cut {
  enum class Kind {
    knot,
    number,     ///< It comes after all the cuts of its knots.
    indicator,  ///< The level keeps its statistics.
    level,      ///< It comes after the cut of its indicator.
    category,   ///< All the indicators of a date's part.
    sparse,
  };

  Kind kind;
  std::size_t code;
  std::size_t part;   ///< The knot or the level.
  double cost;        ///< What it adds to the loss.
  std::size_t rows;   ///< Of weights, that it frees.
  std::size_t bytes;  ///< That it frees beside those.
};

/// All of them, for a layer whose rows take so many bytes. The best bargains come first.
[[nodiscard]] std::vector<Cut> list_cuts(const Student& student, const Survey& survey,
                                         std::size_t row_bytes);

/// The student without those. What they added on average goes into its biases. A level that is not
/// listed then counts as the mean of those that were cut, or else of all.
[[nodiscard]] Student apply_cuts(const Student& student, const Survey& survey,
                                 std::span<const Cut> cuts);

}  // namespace rankstream::compressing
