#include "train/epochs.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/text.h"
#include "kernels/cells.h"
#include "model/network.h"
#include "train/divergence.h"
#include "train/report.h"

namespace rankstream::training {
namespace {

using model::Parameters;

const features::Preprocessing& plan_of(const Network& network) {
  return network.contents().preprocessing;
}

double mean_weight(const Dataset& data, const features::RowList& rows) {
  const std::vector<double>& weights = data.contents().weights;
  if (weights.empty()) return 1;
  double sum = 0;
  for (const std::size_t row : rows) sum += weights[row];
  if (sum <= 0) refuse("Every training row has a weight of zero. Give some rows more.");
  return sum / static_cast<double>(rows.size());
}

features::Targets targets_for(const Dataset& data, const features::RowList& rows,
                              const Network& network, double mean_weight) {
  const features::TargetColumns columns = features::target_columns(data.contents(), {});
  const features::Preprocessing& plan = plan_of(network);
  if (columns.columns.size() != plan.schema.target_names.size()) {
    refuse("y has {}, but the network has {}. Give the targets as before.",
           counted(columns.columns.size(), "column"), plan.schema.target_names.size());
  }
  features::Targets targets;
  if (plan.targets.task == Task::classify) {
    targets.labels = features::class_indices(columns, rows, plan.targets.classes);
    if (std::ranges::count(targets.labels, features::unknown_class) > 0)
      refuse("y has a label that the network has no output for. Give the classes as before.");
  } else {
    targets.values = features::scaled_targets(columns, rows, plan.targets);
  }
  if (data.contents().weights.empty()) return targets;
  for (const std::size_t row : rows)
    targets.weights.push_back(static_cast<float>(data.contents().weights[row] / mean_weight));
  return targets;
}

TrainSettings completed(const Epochs::Plan& plan, const Network& start, std::size_t rows,
                        double mean_weight, bool dense) {
  TrainSettings settings = plan.settings;
  const std::vector<Layer>& layers = start.layers();
  settings.task = start.task();
  settings.schedule = Schedule::constant;
  settings.scale = plan_of(start).inputs.scale;
  settings.activation = layers[0].activation;
  for (std::size_t i = 0; i + 1 < layers.size(); ++i) settings.hidden.push_back(layers[i].outputs);
  settings.batch_size = std::clamp<std::size_t>(settings.batch_size, 1, rows);
  settings.l2 = plan.recipe.alpha / mean_weight / static_cast<double>(settings.batch_size);
  if (settings.rank) settings.rank = std::min(*settings.rank, layers[0].inputs);
  if (dense) settings.tolerance.reset();
  return settings;
}

bool have_one_shape(const Parameters& a, const Parameters& b) {
  return std::ranges::equal(a.layers, b.layers, [](const FloatMatrix& x, const FloatMatrix& y) {
    return x.rows() == y.rows() && x.columns() == y.columns();
  });
}

double squared_weights(const Parameters& parameters, std::size_t layer) {
  const ConstView weights = parameters.weights(layer);
  return kernels::squared_length(weights.data, weights.rows * weights.stride);
}

}  // namespace

Epochs::Epochs(Dataset data, features::RowList rows, Network start, const Plan& plan,
               Momentum momentum)
    : data_(std::move(data)),
      start_(std::move(start)),
      recipe_(plan.recipe),
      pool_(plan.threads),
      source_(data_.contents().table, std::move(rows), plan_of(start_)),
      mean_weight_(mean_weight(data_, source_.table_rows())),
      targets_(targets_for(data_, source_.table_rows(), start_, mean_weight_)),
      state_{.dense = model::from_layers(start_.layers())},
      job_([&] {
        const TrainSettings settings =
            completed(plan, start_, source_.rows(), mean_weight_, momentum.steps > 0);
        return Job{pool_,
                   alone_,
                   {&source_, &targets_},
                   source_.rows(),
                   settings,
                   Costs(state_.dense, settings),
                   plan.trained,
                   start_.layers().back().activation};
      }()),
      scheme_(mini_batch_scheme(job_, state_, *this)),
      steps_before_(momentum.steps) {
  if (steps_before_ == 0) return;
  if (!have_one_shape(momentum.first, state_.first_moments) ||
      !have_one_shape(momentum.second, state_.second_moments)) {
    steps_before_ = 0;  // The caller has changed the optimizer or the layers.
    return;
  }
  state_.first_moments = std::move(momentum.first);
  state_.second_moments = std::move(momentum.second);
}

double Epochs::run(std::span<const std::uint32_t> order, double rate) {
  if (order.size() != source_.rows() || std::ranges::max(order) >= source_.rows())
    refuse("An epoch's order must have a position for each of the {} rows.", source_.rows());
  order_ = order.data();
  rate_ = rate;
  loss_ = 0;
  penalty_ = 0;
  for (std::size_t step = 0; step < job_.steps_per_epoch(); ++step) scheme_->step();
  return (loss_ + penalty_) / static_cast<double>(job_.total_rows);
}

Batch Epochs::batch(std::size_t step) { return batch_in_order(job_, step, order_); }

double Epochs::penalised_norm(const Parameters& trained) const {
  // Beside streamed steps, `dense` holds the part of a given start that is outside the basis.
  const bool outside = &trained != &state_.dense && !state_.dense.empty();
  double sum = outside ? squared_weights(state_.dense, 0) : 0;
  for (std::size_t layer = 0; layer < trained.layers.size(); ++layer)
    sum += squared_weights(trained, layer);
  return sum;
}

kernels::UpdateRule Epochs::rule(std::size_t step, const Batch& batch, double loss,
                                 const Parameters& trained) {
  const auto rows = static_cast<double>(batch.total);
  double weight = targets_.weights.empty() ? rows : 0;
  for (std::size_t i = 0; i < batch.total && !targets_.weights.empty(); ++i)
    weight += targets_.weights[batch.rows[i]];
  double scale = weight > 0 ? 1 / weight : 0;
  const double alpha = recipe_.alpha / mean_weight_;
  const std::size_t outputs =
      job_.output == Activation::identity ? targets_.values.columns() : std::size_t{1};
  loss_ += rows * scale * loss / static_cast<double>(outputs);
  if (alpha > 0) penalty_ += rows * scale * alpha / 2 * penalised_norm(trained);

  kernels::UpdateRule rule{.spare_biases = true};
  if (job_.settings.optimizer == Optimizer::adam) {
    const auto count = static_cast<double>(steps_before_ + step + 1);
    rule.rate = static_cast<float>(rate_ * std::sqrt(1 - std::pow(recipe_.second_decay, count)) /
                                   (1 - std::pow(recipe_.first_decay, count)));
    rule.first_decay = static_cast<float>(recipe_.first_decay);
    rule.second_decay = static_cast<float>(recipe_.second_decay);
    rule.epsilon = static_cast<float>(recipe_.epsilon);
  } else {
    scale *= rate_;  // The velocity holds the rate, so a change of rate reaches only new gradients.
    rule.rate = 1;
    rule.first_decay = static_cast<float>(job_.settings.momentum);
    rule.nesterov = recipe_.nesterov;
  }
  rule.gradient_scale = static_cast<float>(scale);
  rule.l2 = static_cast<float>(alpha * scale);
  return rule;
}

Network Epochs::network() const {
  const Parameters weights = scheme_->weights();
  if (const double size = weights.squared_norm(); !std::isfinite(size))
    diverged(job_, state_.counters, state_.counters.step, size);
  return Network(std::make_shared<const Network::Contents>(
      Network::Contents{model::to_layers(weights, job_.activations()), plan_of(start_)}));
}

Momentum Epochs::momentum() const {
  if (scheme_->rank()) return {};
  return {state_.first_moments, state_.second_moments, steps_before_ + state_.counters.step};
}

TrainReport Epochs::finish() {
  scheme_->finish();
  TrainReport report = outcome(job_, *scheme_, state_.counters, network());
  report.loss = loss_ / static_cast<double>(job_.total_rows);
  report.objective = report.loss + penalty_ / static_cast<double>(job_.total_rows);
  return report;
}

}  // namespace rankstream::training
