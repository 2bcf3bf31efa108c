#include "network/pass.h"

#include "kernels/activation.h"
#include "kernels/loss.h"
#include "kernels/product.h"

namespace rankstream::network {
namespace {

using kernels::Finish;

template <class T>
const T* gather(const std::vector<T>& all, data::Rows rows, std::vector<T>& scratch) {
  if (all.empty()) return nullptr;
  if (rows.list == nullptr) return &all[rows.first];
  for (std::size_t i = 0; i < rows.count; ++i) scratch[i] = all[rows[i]];
  return scratch.data();
}

}  // namespace

Pass::Pass(const Examples& examples, const Parameters& shape,
           std::span<const Activation> activations)
    : examples_(examples),
      activations_(activations.begin(), activations.end()),
      block_rows_(examples.rows->block_rows()),
      block_(examples.rows->open(block_rows_)),
      transposes_(shape.layers.size()),
      labels_(block_rows_),
      weights_(block_rows_),
      targets_(block_rows_, shape.layers.back().columns()) {
  for (const FloatMatrix& layer : shape.layers) {
    values_.emplace_back(block_rows_, layer.columns());
    slopes_.emplace_back(block_rows_, layer.columns());
    // Products run along their columns, where a few outputs would leave vectors half empty.
    const std::size_t inputs = layer.rows() - 1;
    const bool turn =
        values_.size() > 1 && layer.columns() <= vector_floats && inputs > layer.columns();
    turned_gradients_.emplace_back(turn ? layer.columns() : 0, inputs);
  }
}

void Pass::use(const Parameters& parameters, float offset_scale) {
  parameters_ = &parameters;
  offset_scale_ = offset_scale;
  transposed_ = false;
}

View Pass::forward(data::Rows rows, bool keep_slopes) {
  block_->load(rows);
  const std::size_t last = values_.size() - 1;
  for (std::size_t layer = 0; layer <= last; ++layer) {
    const View out = values(layer, rows);
    const Activation activation = layer < last ? activations_[layer] : Activation::identity;
    kernels::Epilogue epilogue{.bias = parameters_->bias(layer)};
    if (activation == Activation::relu) epilogue.finish = Finish::relu;
    if (layer > 0) {
      kernels::multiply(values(layer - 1, rows), parameters_->weights(layer), out, epilogue);
    } else {
      if (examples_.offsets.data != nullptr) {
        epilogue.addend = data::gather(examples_.offsets, rows, out);
        epilogue.addend_scale = offset_scale_;
      }
      block_->multiply(parameters_->weights(0), out, epilogue);
    }
    if (activation != Activation::relu && activation != Activation::identity) {
      kernels::activate(activation, out, keep_slopes ? slopes_[layer].view() : View{});
    }
  }
  return values(last, rows);
}

double Pass::take_loss(data::Rows rows, View outputs) {
  const data::Targets& targets = *examples_.targets;
  const float* weights = gather(targets.weights, rows, weights_);
  if (activations_.back() == Activation::softmax) {
    return kernels::cross_entropy(outputs, gather(targets.labels, rows, labels_), weights);
  }
  const ConstView wanted = data::gather(targets.values, rows, targets_);
  switch (activations_.back()) {
    case Activation::sigmoid: return kernels::logistic_loss(outputs, wanted, weights);
    case Activation::exp: return kernels::poisson_loss(outputs, wanted, weights);
    default: return kernels::half_squared_error(outputs, wanted, weights);
  }
}

ConstView Pass::outputs(data::Rows rows) {
  const View out = forward(rows, false);
  kernels::activate(activations_.back(), out);
  return out;
}

double Pass::loss(data::Rows rows) {
  double sum = 0;
  data::in_blocks(rows, block_rows_,
                  [&](data::Rows block) { sum += take_loss(block, forward(block, false)); });
  return sum;
}

double Pass::differentiate(data::Rows rows, Parameters& gradient) {
  if (rows.count == 0) {
    for (FloatMatrix& layer : gradient.layers) fill(layer, 0);
    return 0;
  }
  double sum = 0;
  data::in_blocks(rows, block_rows_, [&](data::Rows block) {
    sum += take_loss(block, forward(block, true));
    backward(block, &gradient, block.first != rows.first);
  });
  for (std::size_t layer = 0; layer < values_.size(); ++layer) {
    if (turned_gradients_[layer].empty()) continue;
    kernels::transpose(turned_gradients_[layer], gradient.weights(layer));
  }
  return sum;
}

ConstView Pass::first_deltas(data::Rows rows) {
  take_loss(rows, forward(rows, true));
  backward(rows, nullptr, false);
  return values(0, rows);
}

void Pass::backward(data::Rows rows, Parameters* gradient, bool add) {
  for (std::size_t layer = values_.size() - 1; layer > 0; --layer) {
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

void Pass::add_gradient(std::size_t layer, data::Rows rows, Parameters& gradient, bool add) {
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

}  // namespace rankstream::network
