#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "encode/row_source.h"
#include "model/parameters.h"

namespace rankstream::model {

/// Which hidden units a training step leaves out. A mask follows from the key, the layer and the
/// row's place among all, so it is the same on any thread or process, and after a resume.
struct Dropout {
  float rate = 0;
  std::uint64_t key = 0;      ///< New for each step.
  std::size_t first_row = 0;  ///< The place of the source's first row.
};

/// One thread's forward pass, on a block of rows small enough that every layer's values stay in
/// the cache.
class Forward {
 public:
  /// If `offsets` is set, its row i is added to the first layer's sums for row i. A `capacity` of 0
  /// is the source's own size of block.
  Forward(const encode::RowSource& rows, const Parameters& shape,
          std::span<const Activation> activations, ConstView offsets = {},
          StepPrecision precision = StepPrecision::float32, std::size_t capacity = 0);

  [[nodiscard]] std::size_t block_rows() const { return values_[0].rows(); }

  /// The network's outputs for at most block_rows() rows.
  [[nodiscard]] ConstView outputs(const Parameters& parameters, Rows rows);

 protected:
  /// The same without the last activation. `slopes`, if given, gets each activation's derivative.
  View scores(const Parameters& parameters, Rows rows, float offset_scale,
              std::span<FloatMatrix> slopes);
  [[nodiscard]] View values(std::size_t layer, Rows rows) {
    return values_[layer].view().row_range(0, rows.count);
  }
  [[nodiscard]] ConstView values(std::size_t layer, Rows rows) const {
    return values_[layer].view().row_range(0, rows.count);
  }

  std::vector<Activation> activations_;
  StepPrecision precision_;
  std::unique_ptr<encode::RowBlock> block_;
  const Dropout* dropout_ = nullptr;  ///< It acts only where slopes are taken.

 private:
  void drop_out(std::size_t layer, Rows rows, View slopes);

  std::vector<std::uint32_t> keys_;
  ConstView offsets_;
  std::vector<FloatMatrix> values_;
};

}  // namespace rankstream::model
