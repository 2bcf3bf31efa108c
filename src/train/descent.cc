#include "train/descent.h"

namespace rankstream::training {
namespace {

using model::Parameters;

float* numbers_of(Parameters& parameters, std::size_t layer) {
  return parameters.empty() ? nullptr : parameters.layers[layer].storage().data();
}

}  // namespace

Descent::Descent(const TrainContext& context, const backprop::Examples& examples,
                 const Parameters& shape, std::size_t batch_rows)
    : context_(context), parts_(shape.layers.size()) {
  // Each shard keeps a whole gradient, which the update must read. Few rows do not repay that.
  constexpr std::size_t fewest_rows = 24;
  const std::size_t rows = batch_rows / context.processes.count();
  const std::size_t shards = context.pool.parts_for(
      static_cast<double>(rows) * context.costs.step(examples.rows->features()),
      rows / fewest_rows);
  for (std::size_t i = 0; i < shards; ++i) {
    shards_.push_back(std::make_unique<Shard>(Shard{
        backprop::Pass(examples, shape, context.activations(), context.loss), shape.zeros_like()}));
    for (std::size_t layer = 0; layer < parts_.size(); ++layer) {
      parts_[layer].push_back(numbers_of(shards_.back()->gradient, layer));
    }
  }
  constexpr double work_per_weight = 150;
  update_parts_ =
      context.pool.parts_for(work_per_weight * static_cast<double>(shape.count()), shards);
}

double Descent::differentiate(const Parameters& parameters, features::Rows rows, float offset_scale,
                              bool backward) {
  summed_ = summed_ && !backward;
  context_.pool.run(shards_.size(), [&](std::size_t i) {
    Shard& shard = *shards_[i];
    const features::Rows own = rows.slice(share(rows.count, shards_.size(), i));
    shard.pass.use(parameters, offset_scale);
    shard.loss = backward ? shard.pass.differentiate(own, shard.gradient) : shard.pass.loss(own);
  });
  double total = 0;
  for (const auto& shard : shards_) total += shard->loss;
  return context_.processes.total(total);
}

const Parameters& Descent::gradient() {
  Parameters& total = shards_[0]->gradient;
  for (std::size_t layer = 0; layer < total.layers.size() && !summed_; ++layer) {
    for (std::size_t i = 1; i < shards_.size(); ++i) {
      blend(1, total.layers[layer], 1, shards_[i]->gradient.layers[layer]);
    }
  }
  if (!summed_) context_.processes.sum_matrices(total.layers);
  summed_ = true;
  return total;
}

void Descent::update(const kernels::Update& rule, Parameters& parameters, optim::Moments& moments) {
  if (context_.processes.count() > 1) static_cast<void>(gradient());
  context_.pool.run(update_parts_, [&](std::size_t part) {
    for (std::size_t layer = 0; layer < parts_.size(); ++layer) {
      const std::size_t vectors = parameters.layers[layer].storage().size() / vector_floats;
      const Range own = share(vectors, update_parts_, part);
      kernels::update(rule,
                      {numbers_of(parameters, layer), numbers_of(moments.first, layer),
                       numbers_of(moments.second, layer),
                       std::span(parts_[layer]).first(summed_ ? 1 : shards_.size()),
                       parameters.layers[layer].view().stride},
                      own.first * vector_floats, own.end() * vector_floats);
    }
  });
}

}  // namespace rankstream::training
