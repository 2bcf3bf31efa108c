#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/matrix.h"
#include "data/row_source.h"
#include "data/targets.h"
#include "network/parameters.h"

namespace rankstream::network {

/// What a network is run on. A streamed step differs from a dense one only here: its rows are the
/// projected ones, and the fixed part of the first layer arrives as offsets.
struct Examples {
  const data::RowSource* rows = nullptr;
  const data::Targets* targets = nullptr;
  ConstView offsets = {};  ///< If set, row i is added to the first layer's sums for row i.
};

/// One thread's forward and backward pass. It works on a block of rows small enough that every
/// intermediate result stays in the cache from the first layer to the last gradient.
class Pass {
 public:
  /// The last activation decides the loss: cross-entropy for softmax and sigmoid, Poisson's for
  /// exp, and else half the squared error.
  Pass(const Examples& examples, const Parameters& shape, std::span<const Activation> activations);

  [[nodiscard]] std::size_t block_rows() const { return block_rows_; }

  /// Sets the weights for the calls below, and the factor on the offsets. They must not change
  /// until the next call.
  void use(const Parameters& parameters, float offset_scale = 1);

  /// The weighted sum of the rows' losses.
  [[nodiscard]] double loss(data::Rows rows);
  /// The same, with that sum's gradient.
  double differentiate(data::Rows rows, Parameters& gradient);

  // These two take at most block_rows() rows, and give a row for each.

  [[nodiscard]] ConstView outputs(data::Rows rows);
  /// The derivatives of the weighted losses by the first layer's sums.
  [[nodiscard]] ConstView first_deltas(data::Rows rows);

 private:
  View forward(data::Rows rows, bool keep_slopes);
  double take_loss(data::Rows rows, View outputs);
  void backward(data::Rows rows, Parameters* gradient, bool add);
  void add_gradient(std::size_t layer, data::Rows rows, Parameters& gradient, bool add);
  [[nodiscard]] View values(std::size_t layer, data::Rows rows) {
    return values_[layer].view().row_range(0, rows.count);
  }

  Examples examples_;
  std::vector<Activation> activations_;
  std::size_t block_rows_;
  std::unique_ptr<data::RowBlock> block_;
  const Parameters* parameters_ = nullptr;
  float offset_scale_ = 1;
  bool transposed_ = false;
  std::vector<FloatMatrix> values_;  ///< Each layer's outputs, later overwritten by its deltas.
  std::vector<FloatMatrix> slopes_;
  std::vector<FloatMatrix> transposes_;
  std::vector<FloatMatrix> turned_gradients_;  ///< Outputs x inputs, for layers with few outputs.
  std::vector<std::uint32_t> labels_;
  std::vector<float> weights_;
  FloatMatrix targets_;
};

}  // namespace rankstream::network
