#include "model/forward.h"

#include "core/random.h"
#include "kernels/activation.h"
#include "kernels/dropout.h"

namespace rankstream::model {

Forward::Forward(const encode::RowSource& rows, const Parameters& shape,
                 std::span<const Activation> activations, ConstView offsets,
                 StepPrecision precision, std::size_t capacity)
    : activations_(activations.begin(), activations.end()),
      precision_(precision),
      offsets_(offsets) {
  if (capacity == 0) capacity = rows.block_rows();
  block_ = rows.open(capacity);
  block_->multiply_in(precision);
  for (const FloatMatrix& layer : shape.layers) values_.emplace_back(capacity, layer.columns());
}

View Forward::scores(const Parameters& parameters, Rows rows, float offset_scale,
                     std::span<FloatMatrix> slopes) {
  block_->load(rows);
  const std::size_t last = values_.size() - 1;
  for (std::size_t layer = 0; layer <= last; ++layer) {
    const View out = values(layer, rows);
    const Activation activation = layer < last ? activations_[layer] : Activation::identity;
    kernels::Epilogue epilogue{.bias = parameters.bias(layer)};
    if (activation == Activation::relu) epilogue.finish = kernels::Finish::relu;
    if (layer > 0) {
      kernels::multiply(values(layer - 1, rows), parameters.weights(layer), out, epilogue,
                        precision_);
    } else {
      if (offsets_.data != nullptr) {
        epilogue.addend = encode::gather(offsets_, rows, out);
        epilogue.addend_scale = offset_scale;
      }
      block_->multiply(parameters.weights(0), out, epilogue);
    }
    if (activation != Activation::relu && activation != Activation::identity)
      kernels::activate(activation, out, slopes.empty() ? View{} : slopes[layer].view());
    if (dropout_ != nullptr && layer < last && !slopes.empty())
      drop_out(layer, rows, slopes[layer]);
  }
  return values(last, rows);
}

void Forward::drop_out(std::size_t layer, Rows rows, View slopes) {
  const std::uint64_t key = scramble(dropout_->key, layer);
  keys_.resize(rows.count);
  for (std::size_t i = 0; i < rows.count; ++i)
    keys_[i] = static_cast<std::uint32_t>(scramble(key, dropout_->first_row + rows[i]));
  kernels::drop_out(values(layer, rows), slopes, activations_[layer] == Activation::relu,
                    keys_.data(), dropout_->rate);
}

ConstView Forward::outputs(const Parameters& parameters, Rows rows) {
  const View out = scores(parameters, rows, 1, {});
  kernels::activate(activations_.back(), out);
  return out;
}

}  // namespace rankstream::model
