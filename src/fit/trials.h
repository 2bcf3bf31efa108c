#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "fit/fit_data.h"

namespace rankstream::fitting {

/// A blend's answers for the held-out rows, beside the truth, in the targets' own units. The rows
/// come fold by fold.
struct Trials {
  Trials(const FitData& data, FoldScores scores);

  [[nodiscard]] std::size_t size() const { return positions.size(); }
  [[nodiscard]] double answer(std::size_t i, std::size_t k) const {
    return answers.values[i * answers.columns + k];
  }
  /// A number, which is NaN if it is missing; or else 0 or 1.
  [[nodiscard]] double truth(std::size_t i, std::size_t k) const;
  [[nodiscard]] double weight(std::size_t i) const { return reader.columns.weight(rows[i]); }
  /// The output that plots are about: the positive class, the likeliest of many, or the first.
  [[nodiscard]] std::size_t subject(std::size_t i) const;

  const FitData& data;
  spec::TargetReader reader;
  RowList positions;
  RowList rows;  ///< Of the table.
  std::vector<std::uint8_t> folds;
  Predictions answers;
};

}  // namespace rankstream::fitting
