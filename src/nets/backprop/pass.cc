#include "nets/backprop/pass.h"

#include <algorithm>

#include "kernels/product.h"

namespace rankstream::backprop {
namespace {

using kernels::Finish;

template <class T>
const T* gather(const std::vector<T>& all, Rows rows, std::vector<T>& scratch) {
  if (all.empty()) return nullptr;
  if (rows.list == nullptr) return &all[rows.first];
  for (std::size_t i = 0; i < rows.count; ++i) scratch[i] = all[rows[i]];
  return scratch.data();
}

}  // namespace

Pass::Pass(const Examples& examples, const model::Parameters& shape,
           std::span<const Activation> activations, const objective::Objective& objective,
           std::size_t recorded_rows)
    : Forward(*examples.rows, shape, activations, examples.offsets, examples.precision,
              recorded_rows),
      examples_(examples),
      objective_(&objective),
      transposes_(shape.layers.size()),
      labels_(block_rows()),
      weights_(block_rows()),
      targets_(block_rows(), shape.layers.back().columns()) {
  dropout_ = examples.dropout;
  for (const FloatMatrix& layer : shape.layers) {
    slopes_.emplace_back(block_rows(), layer.columns());
    const bool apart = recorded_rows > 0 && slopes_.size() < shape.layers.size();
    deltas_.emplace_back(apart ? block_rows() : 0, layer.columns());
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

double Pass::take_loss(Rows rows, View outputs) {
  const objective::Targets& targets = *examples_.targets;
  const ConstView values =
      targets.values.empty() ? ConstView{} : encode::gather(targets.values, rows, targets_);
  return objective_->gradient(outputs, {gather(targets.labels, rows, labels_), values,
                                        gather(targets.weights, rows, weights_)});
}

double Pass::loss(Rows rows, View kept) {
  double sum = 0;
  in_blocks(rows, block_rows(), [&](Rows block) {
    const View found = scores(*parameters_, block, offset_scale_, {});
    if (kept.data != nullptr) copy(found, kept.row_range(block.first - rows.first, block.count));
    sum += take_loss(block, found);
  });
  return sum;
}

double Pass::differentiate(Rows rows, model::Parameters& gradient) {
  if (rows.count == 0) {
    for (FloatMatrix& layer : gradient.layers) fill(layer, 0);
    return 0;
  }
  double sum = 0;
  in_blocks(rows, block_rows(), [&](Rows block) {
    sum += take_loss(block, scores(*parameters_, block, offset_scale_, slopes_));
    backward(block, &gradient, block.first != rows.first);
  });
  for (std::size_t layer = 0; layer < slopes_.size(); ++layer) {
    if (turned_gradients_[layer].empty()) continue;
    kernels::transpose(turned_gradients_[layer], gradient.weights(layer));
  }
  return sum;
}

ConstView Pass::first_deltas(Rows rows) {
  take_loss(rows, scores(*parameters_, rows, offset_scale_, slopes_));
  backward(rows, nullptr, false);
  return values(0, rows);
}

double Pass::record(Rows rows) {
  recorded_ = rows;
  const double sum = take_loss(rows, scores(*parameters_, rows, offset_scale_, slopes_));
  backward(rows, nullptr, false);
  return sum;
}

ConstView Pass::recorded_inputs(std::size_t layer) const {
  return layer == 0 ? block_->floats() : values(layer - 1, recorded_);
}

ConstView Pass::recorded_deltas(std::size_t layer) const {
  return deltas_[layer].empty() ? values(layer, recorded_)
                                : deltas_[layer].view().row_range(0, recorded_.count);
}

View Pass::deltas(std::size_t layer, Rows rows) {
  return deltas_[layer].empty() ? values(layer, rows)
                                : deltas_[layer].view().row_range(0, rows.count);
}

void Pass::backward(Rows rows, model::Parameters* gradient, bool add) {
  for (std::size_t layer = slopes_.size() - 1; layer > 0; --layer) {
    if (gradient != nullptr) add_gradient(layer, rows, *gradient, add);
    kernels::Epilogue epilogue;
    if (activations_[layer - 1] == Activation::relu && dropout_ == nullptr) {
      epilogue = {.finish = Finish::gate, .factor = values(layer - 1, rows)};
    } else if (activations_[layer - 1] != Activation::identity) {
      epilogue = {.finish = Finish::scale, .factor = slopes_[layer - 1].view()};
    }
    pass_down(layer, deltas(layer, rows), deltas(layer - 1, rows), epilogue);
  }
  transposed_ = true;
  if (gradient != nullptr) add_gradient(0, rows, *gradient, add);
}

// below = epilogue(delta W'). A small W is transposed once for all the blocks. A large one would
// leave the cache before it is used, so it is transposed a few of its rows at a time.
void Pass::pass_down(std::size_t layer, ConstView delta, View below,
                     const kernels::Epilogue& epilogue) {
  constexpr std::size_t cached_floats = 32768;
  constexpr std::size_t strip = 3 * vector_floats;
  const ConstView weights = parameters_->weights(layer);
  const std::size_t at_once =
      std::max(cached_floats / weights.columns / strip, std::size_t{2}) * strip;
  FloatMatrix& turned = transposes_[layer];
  if (turned.empty()) turned = FloatMatrix(weights.columns, std::min(weights.rows, at_once));
  for (std::size_t first = 0; first < weights.rows; first += at_once) {
    const std::size_t count = std::min(at_once, weights.rows - first);
    const View part = turned.view().column_range(0, count);
    // The padding of the deltas must stay zero, and the last part may be the narrowest.
    if (count < turned.columns() && count % vector_floats != 0) fill(turned, 0);
    if (!transposed_ || weights.rows > at_once)
      kernels::transpose(weights.row_range(first, count), part);
    kernels::Epilogue own = epilogue;
    if (own.factor.data != nullptr) own.factor = own.factor.column_range(first, count);
    kernels::multiply(delta, part, below.column_range(first, count), own, precision_);
  }
}

void Pass::add_gradient(std::size_t layer, Rows rows, model::Parameters& gradient, bool add) {
  const View delta = values(layer, rows);
  const View out = gradient.weights(layer);
  kernels::sum_rows(delta, gradient.bias(layer), add);
  if (layer == 0) {
    block_->multiply_transposed(delta, out, add);
  } else if (FloatMatrix& turned = turned_gradients_[layer]; !turned.empty()) {
    kernels::multiply_transposed(delta, values(layer - 1, rows), turned, kernels::onto(turned, add),
                                 precision_);
  } else {
    kernels::multiply_transposed(values(layer - 1, rows), delta, out, kernels::onto(out, add),
                                 precision_);
  }
}

}  // namespace rankstream::backprop
