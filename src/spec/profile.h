#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "rankstream/dataset.h"
#include "spec/levels.h"
#include "spec/summary.h"

namespace rankstream::spec {

/// A text column as the training rows show it.
struct Texts {
  std::vector<Level> levels = {};
  bool has_levels = true;  ///< They recur.
  bool has_words = false;  ///< They are phrases whose words recur.
};

/// What inference found in the training rows beyond the spec, for an encoder to learn from.
struct Profile {
  std::vector<Summary> summaries = {};      ///< For each column of the table, within the fences.
  std::vector<Summary> unfenced = {};       ///< The same without, if there are any.
  std::map<std::size_t, Texts> texts = {};  ///< By input.
  Scale scale = Scale::standard;            ///< `shared` if the numbers are in one unit.
  bool mostly_zero = false;                 ///< The table is.
  std::vector<bool> sparse = {};            ///< For each input, whether it is itself.

  [[nodiscard]] const std::vector<Summary>& as_read() const {
    return unfenced.empty() ? summaries : unfenced;
  }
};

}  // namespace rankstream::spec
