#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "nets/train/descent.h"

namespace rankstream::training {

/// For large layers. Each thread takes some rows as far as the deltas, and then some of the weights
/// through the gradient of all the rows and the update. A piece of gradient is used while it is in
/// the cache, and none passes between cores. Sharing out the units would keep the weights on one
/// core too, but on two cores that is no quicker.
class SplitDescent final : public Stepper {
 public:
  SplitDescent(const TrainContext& context, const backprop::Examples& examples,
               const model::Parameters& shape);

  double differentiate(const model::Parameters& parameters, Rows rows) override;
  void update(const kernels::Update& rule, double rate, model::Parameters& parameters,
              State& state) override;

 private:
  struct Piece {
    std::size_t layer;
    Range inputs;
  };
  struct Part {
    std::vector<Piece> pieces = {};
    std::vector<FloatMatrix> gradients = {};  ///< For each layer: the biases' and a piece's.
  };

  const TrainContext& context_;
  StepPrecision precision_;
  std::vector<std::unique_ptr<backprop::Pass>> passes_;
  std::vector<double> losses_;
  std::vector<Part> parts_;
};

/// Whether a batch's values are fewer to pass around than the gradients.
[[nodiscard]] bool splitting_pays(const TrainContext& context, const backprop::Examples& examples,
                                  const model::Parameters& shape);

}  // namespace rankstream::training
