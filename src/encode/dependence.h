#pragma once

#include <cstddef>
#include <vector>

#include "encode/table_coder.h"
#include "rankstream/tensor.h"

namespace rankstream::encode {

/// How a table's numbers go together, by their correlations in a sample of the rows.
class Dependence {
 public:
  Dependence(const TableCoder& coder, const RowList& rows);

  /// For the numbers that the others tell something of. A monotone column is left out, since it
  /// could reach the answer through a column that it fills.
  [[nodiscard]] Imputer imputer() const;
  /// Sets of inputs that nearly determine one another.
  [[nodiscard]] std::vector<std::vector<std::size_t>> groups() const;

 private:
  /// The inverse of the correlations among some of the codes, with a ridge.
  [[nodiscard]] Matrix precision_of(const std::vector<std::size_t>& chosen) const;

  const TableCoder& coder_;
  std::vector<std::size_t> codes_;  ///< Positions in the encoder's numbers.
  std::vector<double> means_;
  std::vector<double> deviations_;
  Matrix correlations_;
  double rows_ = 0;
};

}  // namespace rankstream::encode
