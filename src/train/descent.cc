#include "train/descent.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace rankstream::training {
namespace {

using model::Parameters;

constexpr double adam_first_decay = 0.9;

double scheduled_rate(const Job& job, std::size_t step) {
  const double rate = job.settings.learning_rate;
  const double done = static_cast<double>(step) / static_cast<double>(job.steps());
  switch (job.settings.schedule) {
    case Schedule::linear: return rate * (1 - done);
    case Schedule::cosine: return rate * (1 + std::cos(std::numbers::pi * done)) / 2;
    case Schedule::constant: break;
  }
  return rate;
}

float* numbers_of(Parameters& parameters, std::size_t layer) {
  return parameters.empty() ? nullptr : parameters.layers[layer].storage().data();
}

}  // namespace

Descent::Descent(const Job& job, const backprop::Examples& examples, const Parameters& shape,
                 std::size_t batch_rows)
    : job_(job), parts_(shape.layers.size()) {
  // Each shard keeps a whole gradient, which the update must read. Few rows do not repay that.
  constexpr std::size_t fewest_rows = 24;
  const std::size_t rows = batch_rows / job.processes.count();
  const std::size_t shards = job.pool.parts_for(
      static_cast<double>(rows) * job.costs.step(examples.rows->features()), rows / fewest_rows);
  for (std::size_t i = 0; i < shards; ++i) {
    shards_.push_back(std::make_unique<Shard>(
        Shard{backprop::Pass(examples, shape, job.activations()), shape.zeros_like()}));
    for (std::size_t layer = 0; layer < parts_.size(); ++layer) {
      parts_[layer].push_back(numbers_of(shards_.back()->gradient, layer));
    }
  }
  constexpr double work_per_weight = 150;
  update_parts_ = job.pool.parts_for(work_per_weight * static_cast<double>(shape.count()), shards);
}

template <class Action>
double Descent::over_shards(const Parameters& parameters, features::Rows rows, float offset_scale,
                            const Action& action) {
  job_.pool.run(shards_.size(), [&](std::size_t i) {
    Shard& shard = *shards_[i];
    shard.pass.use(parameters, offset_scale);
    shard.loss = action(shard, rows.slice(share(rows.count, shards_.size(), i)));
  });
  double total = 0;
  for (const auto& shard : shards_) total += shard->loss;
  return job_.processes.total(total);
}

double Descent::loss(const Parameters& parameters, features::Rows rows, float offset_scale) {
  return over_shards(parameters, rows, offset_scale,
                     [](Shard& shard, features::Rows own) { return shard.pass.loss(own); });
}

double Descent::differentiate(const Parameters& parameters, features::Rows rows,
                              float offset_scale) {
  summed_ = false;
  return over_shards(parameters, rows, offset_scale, [](Shard& shard, features::Rows own) {
    return shard.pass.differentiate(own, shard.gradient);
  });
}

const Parameters& Descent::gradient() {
  Parameters& total = shards_[0]->gradient;
  for (std::size_t layer = 0; layer < total.layers.size() && !summed_; ++layer) {
    for (std::size_t i = 1; i < shards_.size(); ++i) {
      blend(1, total.layers[layer], 1, shards_[i]->gradient.layers[layer]);
    }
  }
  if (!summed_) job_.processes.sum_matrices(total.layers);
  summed_ = true;
  return total;
}

void Descent::update(const kernels::UpdateRule& rule, Parameters& parameters, State& state) {
  if (job_.processes.count() > 1) static_cast<void>(gradient());
  job_.pool.run(update_parts_, [&](std::size_t part) {
    for (std::size_t layer = 0; layer < parts_.size(); ++layer) {
      const std::size_t vectors = parameters.layers[layer].storage().size() / vector_floats;
      const Range own = share(vectors, update_parts_, part);
      kernels::update(rule,
                      {numbers_of(parameters, layer), numbers_of(state.first_moments, layer),
                       numbers_of(state.second_moments, layer),
                       std::span(parts_[layer]).first(summed_ ? 1 : shards_.size()),
                       parameters.layers[layer].view().stride},
                      own.first * vector_floats, own.end() * vector_floats);
    }
  });
}

kernels::UpdateRule update_rule(const Job& job, std::size_t step, std::size_t rows) {
  kernels::UpdateRule rule{.gradient_scale = 1 / static_cast<float>(rows),
                           .l2 = static_cast<float>(job.settings.l2),
                           .first_decay = static_cast<float>(job.settings.momentum)};
  double rate = scheduled_rate(job, step);
  if (job.settings.optimizer == Optimizer::adam) {
    const auto count = static_cast<double>(step + 1);
    rate /= 1 - std::pow(adam_first_decay, count);
    rule.first_decay = static_cast<float>(adam_first_decay);
    rule.second_decay = static_cast<float>(adam_second_decay);
    rule.root_scale = static_cast<float>(1 / std::sqrt(1 - std::pow(adam_second_decay, count)));
  }
  rule.rate = static_cast<float>(rate);
  return rule;
}

void reset_moments(const Job& job, const Parameters& trained, State& state) {
  const bool adam = job.settings.optimizer == Optimizer::adam;
  if (adam || job.settings.momentum > 0) state.first_moments = trained.zeros_like();
  if (adam) state.second_moments = trained.zeros_like();
}

}  // namespace rankstream::training
