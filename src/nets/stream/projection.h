#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "nets/stream/context.h"

namespace rankstream::stream {

/// This process's rows in the coordinates of a basis that grows. They are floats, or 16-bit
/// numbers where that is quicker or there is no room. While the basis is that of the prepared data,
/// its rows are used where they lie.
class ProjectedRows {
 public:
  explicit ProjectedRows(const TrainContext& context) : context_(context) {}

  /// The columns that were there before must still lead `basis`. An empty one frees the memory.
  /// `may_round` allows float16 even where floats would fit, and `exact` forbids integer products.
  void follow(ConstView basis, bool may_round = false, bool exact = false);

  [[nodiscard]] const encode::RowSource& source() const { return *source_; }
  [[nodiscard]] bool is_rounded() const { return rounded_; }
  /// Standardised rows lie well within the range of float16, whose errors are the smaller.
  [[nodiscard]] kernels::HalfFormat half_format() const;

 private:
  [[nodiscard]] bool borrow(ConstView basis);
  void round_columns(ConstView columns, std::size_t first);
  [[nodiscard]] kernels::Halves halves(Range columns);

  const TrainContext& context_;
  FloatMatrix storage_;
  bool rounded_ = false;
  bool exact_ = false;
  std::size_t capacity_ = 0;
  std::size_t filled_ = 0;
  std::unique_ptr<encode::RowSource> whole_;  ///< The shared rows, if `source_` is a subset.
  std::unique_ptr<encode::RowSource> source_;
};

}  // namespace rankstream::stream
