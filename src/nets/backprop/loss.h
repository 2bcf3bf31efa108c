#pragma once

#include <functional>

#include "kernels/loss.h"

namespace rankstream::backprop {

/// The targets of a block of rows.
struct TargetBlock {
  const std::uint32_t* labels;
  ConstView values;
  const float* weights;  ///< Null if all are 1.
};

/// What training minimises. Any number of threads may use one.
struct Loss {
  Activation output;  ///< Turns the last layer's scores into predictions.
  /// Returns the weighted sum of the rows' losses, and replaces the scores with its gradient.
  std::function<double(View scores, const TargetBlock&)> apply;
};

/// Cross-entropy for softmax and sigmoid, Poisson's loss for exp, and else half the squared error.
inline Loss loss_for(Activation output) {
  return {output, [output](View scores, const TargetBlock& block) {
            return output == Activation::softmax
                       ? kernels::cross_entropy(scores, block.labels, block.weights)
                       : kernels::entrywise_loss(output, scores, block.values, block.weights);
          }};
}

}  // namespace rankstream::backprop
