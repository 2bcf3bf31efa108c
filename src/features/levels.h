#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "features/summary.h"

namespace rankstream::features {

/// The cells of a text column that differ at most in case and in the spaces around them.
struct Level {
  std::string spelling = {};               ///< The commonest, trimmed.
  std::vector<std::string> variants = {};  ///< The other spellings that occurred.
  bool merged = false;                     ///< More than one spelling did.
  std::size_t rows = 0;
  double weight = 0;
};

/// The levels that occur in the subset, in the order of their folded spellings.
[[nodiscard]] std::vector<Level> find_levels(const Subset& subset, std::size_t column);

}  // namespace rankstream::features
