#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/matrix.h"
#include "model/forward.h"
#include "objective/objective.h"

namespace rankstream::backprop {

/// What a network is run on. A streamed step differs from a dense one only here: its rows are the
/// projected ones, and the fixed part of the first layer arrives as offsets.
struct Examples {
  const encode::RowSource* rows = nullptr;
  const objective::Targets* targets = nullptr;
  ConstView offsets = {};  ///< If set, row i is added to the first layer's sums for row i.
  StepPrecision precision = StepPrecision::float32;
  const model::Dropout* dropout = nullptr;
};

/// One thread's forward and backward pass. It works on a block of rows small enough that every
/// intermediate result stays in the cache from the first layer to the last gradient.
class Pass : public model::Forward {
 public:
  /// A pass that will `record` needs to know the most rows that it will be given.
  Pass(const Examples& examples, const model::Parameters& shape,
       std::span<const Activation> activations, const objective::Objective& objective,
       std::size_t recorded_rows = 0);

  /// Sets the weights for the calls below, and the factor on the offsets. They must not change
  /// until the next call.
  void use(const model::Parameters& parameters, float offset_scale = 1);

  /// The weighted sum of the rows' losses. Their scores go into `kept`, if that is set.
  [[nodiscard]] double loss(Rows rows, View kept = {});
  /// The same, with that sum's gradient.
  double differentiate(Rows rows, model::Parameters& gradient);

  /// For at most block_rows() rows: the derivatives of the weighted losses by the first layer's
  /// sums.
  [[nodiscard]] ConstView first_deltas(Rows rows);
  /// After that, their derivatives by the last layer's sums.
  [[nodiscard]] ConstView last_deltas(Rows rows) const { return values(slopes_.size() - 1, rows); }

  /// Returns the rows' loss, and keeps each layer's inputs and deltas. A layer's gradient is the
  /// first of these, transposed, times the second.
  double record(Rows rows);
  [[nodiscard]] ConstView recorded_inputs(std::size_t layer) const;
  [[nodiscard]] ConstView recorded_deltas(std::size_t layer) const;

 private:
  double take_loss(Rows rows, View outputs);
  void backward(Rows rows, model::Parameters* gradient, bool add);
  void pass_down(std::size_t layer, ConstView delta, View below, const kernels::Epilogue& epilogue);
  [[nodiscard]] View deltas(std::size_t layer, Rows rows);
  void add_gradient(std::size_t layer, Rows rows, model::Parameters& gradient, bool add);

  Examples examples_;
  const objective::Objective* objective_;
  const model::Parameters* parameters_ = nullptr;
  float offset_scale_ = 1;
  bool transposed_ = false;
  std::vector<FloatMatrix> slopes_;
  std::vector<FloatMatrix> deltas_;  ///< Empty where they overwrite the values.
  Rows recorded_;
  std::vector<FloatMatrix> transposes_;
  std::vector<FloatMatrix> turned_gradients_;  ///< Outputs x inputs, for layers with few outputs.
  std::vector<std::uint32_t> labels_;
  std::vector<float> weights_;
  FloatMatrix targets_;
};

}  // namespace rankstream::backprop
