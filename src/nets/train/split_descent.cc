#include "nets/train/split_descent.h"

#include <algorithm>
#include <numeric>

#include "kernels/product.h"

namespace rankstream::training {

SplitDescent::SplitDescent(const TrainContext& context, const backprop::Examples& examples,
                           const model::Parameters& shape)
    : context_(context),
      precision_(examples.precision),
      losses_(shard_count(context, context.settings.batch_size, examples.rows->features())),
      parts_(context.pool.parts()) {
  for (std::size_t i = 0; i < losses_.size(); ++i) {
    passes_.push_back(
        std::make_unique<backprop::Pass>(examples, shape, context.activations(), *context.objective,
                                         divide_up(context.settings.batch_size, losses_.size())));
  }
  constexpr std::size_t piece_floats = 32768;  // A quarter of a small second-level cache.
  for (std::size_t layer = 0; layer < shape.layers.size(); ++layer) {
    const ConstView weights = shape.weights(layer);
    const std::size_t most = std::max(piece_floats / weights.stride, 2 * vector_floats);
    for (std::size_t part = 0; part < parts_.size(); ++part) {
      const Range own = share(weights.rows, parts_.size(), part);
      const std::size_t count = divide_up(own.count, most);
      for (std::size_t k = 0; k < count; ++k) {
        const Range piece = share(own.count, count, k);
        parts_[part].pieces.push_back({layer, {own.first + piece.first, piece.count}});
      }
      parts_[part].gradients.emplace_back(std::min(most, own.count) + 1, weights.columns);
    }
  }
}

double SplitDescent::differentiate(const model::Parameters& parameters, Rows rows) {
  context_.pool.run(passes_.size(), [&](std::size_t i) {
    passes_[i]->use(parameters);
    losses_[i] = passes_[i]->record(rows.slice(share(rows.count, passes_.size(), i)));
  });
  return std::accumulate(losses_.begin(), losses_.end(), 0.0);
}

void SplitDescent::update(const kernels::Update& rule, double /*rate*/,
                          model::Parameters& parameters, State& state) {
  context_.pool.run(parts_.size(), [&](std::size_t part) {
    for (const auto& [layer, inputs] : parts_[part].pieces) {
      const View gradient = parts_[part].gradients[layer];
      const View piece = gradient.row_range(1, inputs.count);
      const bool with_biases = inputs.first == 0;
      for (std::size_t i = 0; i < passes_.size(); ++i) {
        const ConstView deltas = passes_[i]->recorded_deltas(layer);
        if (with_biases) kernels::sum_rows(deltas, gradient.data, i > 0);
        kernels::multiply_transposed(
            passes_[i]->recorded_inputs(layer).column_range(inputs.first, inputs.count), deltas,
            piece, kernels::onto(piece, i > 0), precision_);
      }
      const float* const numbers = with_biases ? gradient.data : piece.data;
      const std::size_t first = with_biases ? 0 : inputs.first + 1;
      update_rows(rule, parameters, state, layer, {first, inputs.end() + 1 - first}, {&numbers, 1},
                  first);
    }
  });
}

bool splitting_pays(const TrainContext& context, const backprop::Examples& examples,
                    const model::Parameters& shape) {
  constexpr std::size_t cached_weights = 65536;
  const std::vector<std::size_t> widths = shape.widths();
  const std::size_t values =
      context.settings.batch_size * std::accumulate(widths.begin(), widths.end(), std::size_t{0});
  return context.processes.count() == 1 && examples.rows->is_dense() &&
         shape.count() > cached_weights &&
         values < shape.count() * std::max<std::size_t>(context.pool.parts(), 2) / 2;
}

}  // namespace rankstream::training
