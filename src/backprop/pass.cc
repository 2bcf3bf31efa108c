#include "backprop/pass.h"

#include "kernels/product.h"

namespace rankstream::backprop {
namespace {

using kernels::Finish;

template <class T>
const T* gather(const std::vector<T>& all, features::Rows rows, std::vector<T>& scratch) {
  if (all.empty()) return nullptr;
  if (rows.list == nullptr) return &all[rows.first];
  for (std::size_t i = 0; i < rows.count; ++i) scratch[i] = all[rows[i]];
  return scratch.data();
}

}  // namespace

Pass::Pass(const Examples& examples, const model::Parameters& shape,
           std::span<const Activation> activations, Loss loss)
    : Forward(*examples.rows, shape, activations, examples.offsets),
      examples_(examples),
      loss_(std::move(loss)),
      transposes_(shape.layers.size()),
      labels_(block_rows()),
      weights_(block_rows()),
      targets_(block_rows(), shape.layers.back().columns()) {
  for (const FloatMatrix& layer : shape.layers) {
    slopes_.emplace_back(block_rows(), layer.columns());
    // Products run along their columns, where a few outputs would leave vectors half empty.
    const std::size_t inputs = layer.rows() - 1;
    const bool turn =
        slopes_.size() > 1 && layer.columns() <= vector_floats && inputs > layer.columns();
    turned_gradients_.emplace_back(turn ? layer.columns() : 0, inputs);
  }
}

void Pass::use(const model::Parameters& parameters, float offset_scale) {
  parameters_ = &parameters;
  offset_scale_ = offset_scale;
  transposed_ = false;
}

double Pass::take_loss(features::Rows rows, View outputs) {
  const features::Targets& targets = *examples_.targets;
  const ConstView values =
      targets.values.empty() ? ConstView{} : features::gather(targets.values, rows, targets_);
  return loss_.apply(outputs, {gather(targets.labels, rows, labels_), values,
                               gather(targets.weights, rows, weights_)});
}

double Pass::loss(features::Rows rows) {
  double sum = 0;
  features::in_blocks(rows, block_rows(), [&](features::Rows block) {
    sum += take_loss(block, scores(*parameters_, block, offset_scale_, {}));
  });
  return sum;
}

double Pass::differentiate(features::Rows rows, model::Parameters& gradient) {
  if (rows.count == 0) {
    for (FloatMatrix& layer : gradient.layers) fill(layer, 0);
    return 0;
  }
  double sum = 0;
  features::in_blocks(rows, block_rows(), [&](features::Rows block) {
    sum += take_loss(block, scores(*parameters_, block, offset_scale_, slopes_));
    backward(block, &gradient, block.first != rows.first);
  });
  for (std::size_t layer = 0; layer < slopes_.size(); ++layer) {
    if (turned_gradients_[layer].empty()) continue;
    kernels::transpose(turned_gradients_[layer], gradient.weights(layer));
  }
  return sum;
}

ConstView Pass::first_deltas(features::Rows rows) {
  take_loss(rows, scores(*parameters_, rows, offset_scale_, slopes_));
  backward(rows, nullptr, false);
  return values(0, rows);
}

void Pass::backward(features::Rows rows, model::Parameters* gradient, bool add) {
  for (std::size_t layer = slopes_.size() - 1; layer > 0; --layer) {
    if (gradient != nullptr) add_gradient(layer, rows, *gradient, add);
    const View delta = values(layer, rows);
    const View below = values(layer - 1, rows);
    if (!transposed_) {
      if (transposes_[layer].empty())
        transposes_[layer] = FloatMatrix(delta.columns, below.columns);
      kernels::transpose(parameters_->weights(layer), transposes_[layer]);
    }
    kernels::Epilogue epilogue;
    if (activations_[layer - 1] == Activation::relu) {
      epilogue = {.finish = Finish::gate, .factor = below};
    } else if (activations_[layer - 1] != Activation::identity) {
      epilogue = {.finish = Finish::scale, .factor = slopes_[layer - 1].view()};
    }
    kernels::multiply(delta, transposes_[layer], below, epilogue);
  }
  transposed_ = true;
  if (gradient != nullptr) add_gradient(0, rows, *gradient, add);
}

void Pass::add_gradient(std::size_t layer, features::Rows rows, model::Parameters& gradient,
                        bool add) {
  const View delta = values(layer, rows);
  const View out = gradient.weights(layer);
  kernels::sum_rows(delta, gradient.bias(layer), add);
  if (layer == 0) {
    block_->multiply_transposed(delta, out, add);
  } else if (FloatMatrix& turned = turned_gradients_[layer]; !turned.empty()) {
    kernels::multiply_transposed(delta, values(layer - 1, rows), turned,
                                 kernels::onto(turned, add));
  } else {
    kernels::multiply_transposed(values(layer - 1, rows), delta, out, kernels::onto(out, add));
  }
}

}  // namespace rankstream::backprop
