#include "nets/train/descent.h"

#include <array>
#include <cmath>
#include <numeric>

#include "model/query.h"
#include "nets/train/split_descent.h"

namespace rankstream::training {

using model::Parameters;

Descent::Descent(const TrainContext& context, const backprop::Examples& examples,
                 const Parameters& shape, std::size_t batch_rows)
    : context_(context), parts_(shape.layers.size()) {
  const std::size_t shards =
      shard_count(context, batch_rows / context.processes.count(), examples.rows->features());
  for (std::size_t i = 0; i < shards; ++i) {
    shards_.push_back(std::make_unique<Shard>(
        Shard{backprop::Pass(examples, shape, context.activations(), *context.objective),
              shape.zeros_like()}));
    for (std::size_t layer = 0; layer < parts_.size(); ++layer)
      parts_[layer].push_back(shards_.back()->gradient.bias(layer));
  }
  constexpr double work_per_weight = 150;
  update_parts_ =
      context.pool.parts_for(work_per_weight * static_cast<double>(shape.count()), shards);
}

double Descent::differentiate(const Parameters& parameters, Rows rows, float offset_scale) {
  summed_ = false;
  context_.pool.run(shards_.size(), [&](std::size_t i) {
    Shard& shard = *shards_[i];
    shard.pass.use(parameters, offset_scale);
    shard.loss =
        shard.pass.differentiate(rows.slice(share(rows.count, shards_.size(), i)), shard.gradient);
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

void Descent::update(const kernels::Update& rule, double /*rate*/, Parameters& parameters,
                     State& state) {
  if (context_.processes.count() > 1) static_cast<void>(gradient());
  context_.pool.run(update_parts_, [&](std::size_t part) {
    for (std::size_t layer = 0; layer < parts_.size(); ++layer) {
      update_rows(rule, parameters, state, layer,
                  share(shards_[0]->gradient.layers[layer].rows(), update_parts_, part),
                  std::span(parts_[layer]).first(summed_ ? 1 : shards_.size()), 0);
    }
  });
}

std::unique_ptr<Stepper> stepper_for(const TrainContext& context,
                                     const backprop::Examples& examples, const Parameters& shape) {
  if (splitting_pays(context, examples, shape))
    return std::make_unique<SplitDescent>(context, examples, shape);
  return std::make_unique<Descent>(context, examples, shape, context.settings.batch_size);
}

std::size_t shard_count(const TrainContext& context, std::size_t rows, std::size_t inputs) {
  constexpr std::size_t fewest_rows = 24;  // Each shard reads all the weights.
  return context.pool.parts_for(static_cast<double>(rows) * context.costs.step(inputs),
                                rows / fewest_rows);
}

void update_rows(const kernels::Update& rule, Parameters& parameters, State& state,
                 std::size_t layer, Range rows, std::span<const float* const> gradients,
                 std::size_t gradient_row) {
  const std::size_t stride = parameters.layers[layer].view().stride;
  const auto numbers = [&](Parameters& all) {
    return all.empty() ? nullptr : all.layers[layer].view().row(gradient_row);
  };
  const kernels::UpdateArrays arrays{numbers(parameters), numbers(state.moments.first),
                                     numbers(state.moments.second), gradients,
                                     gradient_row == 0 ? stride : 0};
  const auto apply = [&](std::size_t first, std::size_t end, kernels::RowRates rates) {
    kernels::update(rule, arrays, (first - gradient_row) * stride, (end - gradient_row) * stride,
                    rates);
  };
  const bool hurried = layer == 0 && !state.rates.empty();
  const std::size_t plain = hurried ? std::min<std::size_t>(rows.end(), 1) : rows.end();
  if (rows.first < plain) apply(rows.first, plain, {});
  if (const std::size_t first = std::max(rows.first, plain); first < rows.end())
    apply(first, rows.end(), {&state.rates[first - 1], stride});
}

double total_loss(const TrainContext& context, const backprop::Examples& examples,
                  const Parameters& parameters, const ScoreListener& listener) {
  const Rows all = examples.rows->all();
  const std::size_t outputs = parameters.layers.back().columns();
  const std::size_t run = listener ? model::run_rows(round_up(outputs, vector_floats)) : all.count;
  FloatMatrix scores(listener ? std::min(run, all.count) : 0, outputs);
  std::vector<double> losses(shard_count(context, all.count, examples.rows->features()));
  in_blocks(all, std::max<std::size_t>(run, 1), [&](Rows rows) {
    context.pool.run(losses.size(), [&](std::size_t i) {
      backprop::Pass pass(examples, parameters, context.activations(), *context.objective);
      pass.use(parameters);
      const Range own = share(rows.count, losses.size(), i);
      losses[i] += pass.loss(rows.slice(own),
                             listener ? scores.view().row_range(own.first, own.count) : View{});
    });
    if (listener) listener(rows.first, scores.view().row_range(0, rows.count));
  });
  return context.processes.total(std::accumulate(losses.begin(), losses.end(), 0.0));
}

// Each row's error is mostly its own, so that of the mean over all the rows is far smaller.
bool losses_agree(const TrainContext& context, const backprop::Examples& quick,
                  const backprop::Examples& exact, const Parameters& parameters) {
  constexpr std::size_t sampled = 512;
  const std::size_t count = exact.rows->rows();
  if (count < 16 * sampled) return false;
  RowList rows(sampled);
  for (std::size_t i = 0; i < sampled; ++i)
    rows[i] = static_cast<std::uint32_t>(i * count / sampled);
  std::array<double, 2> losses{};
  context.pool.run(losses.size(), [&](std::size_t i) {
    backprop::Pass pass(i == 0 ? exact : quick, parameters, context.activations(),
                        *context.objective);
    pass.use(parameters);
    losses[i] = pass.loss({0, sampled, rows.data()});
  });
  return std::abs(losses[1] - losses[0]) <= 3e-4 * losses[0];
}

}  // namespace rankstream::training
