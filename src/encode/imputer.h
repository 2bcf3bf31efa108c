#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "io/file_reader.h"
#include "spec/spec.h"

namespace rankstream::encode {

/// Fills a gap in a number that had none in training with what the row's other numbers suggest: its
/// conditional mean, as if they were jointly normal. A typical value would contradict them, and
/// members have never seen such a row.
struct Imputer {
  /// A cell counts as (x - center) * factor, once it is clamped to the limits.
  struct Column {
    std::size_t input = 0;
    double center = 0;
    double factor = 1;
    double lowest = 0;
    double highest = 0;
    bool filled = true;  ///< If not, members know its gaps, and it only informs the others.
  };

  /// The system for a row's gaps gets so many steps of conjugate gradients, which an export can
  /// take too. That solves it exactly for as many gaps.
  static constexpr std::size_t steps = 8;
  static constexpr double least_divisor = 1e-200;

  std::vector<Column> columns = {};
  std::vector<double> precision = {};  ///< Columns x columns, with ones on the diagonal.

  /// Replaces the NaN among `cells`, which has one for each of `columns`.
  void fill(std::span<double> cells) const;
  [[nodiscard]] bool fills(std::size_t input) const;

  [[nodiscard]] io::Json describe() const;
  void add_tensors(io::TensorFile& file) const;
  [[nodiscard]] static Imputer read(const io::Json& json, const spec::DataSpec& spec,
                                    const io::FileReader& file);
};

}  // namespace rankstream::encode
