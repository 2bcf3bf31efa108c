#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "nets/stream/context.h"

namespace rankstream::stream {

/// This process's rows in the coordinates of a basis that grows. They are floats where there is
/// room, and else the upper halves of floats (bfloat16), which err by at most 0.4%. While
/// the basis is that of the prepared data, its rows are used where they lie.
class ProjectedRows {
 public:
  explicit ProjectedRows(const TrainContext& context) : context_(context) {}

  /// The columns that were there before must still lead `basis`. An empty one frees the memory.
  void follow(ConstView basis);

  [[nodiscard]] const encode::RowSource& source() const { return *source_; }
  [[nodiscard]] bool is_rounded() const { return rounded_; }

 private:
  [[nodiscard]] bool borrow(ConstView basis);
  void round_columns(ConstView columns, std::size_t first);
  [[nodiscard]] BasicView<std::uint16_t> halves();

  const TrainContext& context_;
  FloatMatrix storage_;
  bool rounded_ = false;
  std::size_t capacity_ = 0;
  std::size_t filled_ = 0;
  std::unique_ptr<encode::RowSource> whole_;  ///< The shared rows, if `source_` is a subset.
  std::unique_ptr<encode::RowSource> source_;
};

}  // namespace rankstream::stream
