#include "nets/train/settings.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/names.h"
#include "core/require.h"
#include "core/thread_pool.h"
#include "io/bytes.h"
#include "io/limits.h"
#include "kernels/product.h"
#include "nets/stream/rounding_check.h"

namespace rankstream::training {
namespace {

constexpr std::size_t most_units = 1'000'000;

constexpr double least_tolerance = 1e-6;

bool is_trainable(Activation activation) {
  return activation == Activation::relu || activation == Activation::tanh ||
         activation == Activation::sigmoid || activation == Activation::gelu;
}

bool stops_early(const TrainOptions& options) { return options.early_stopping || options.patience; }

double validation_share(const TrainOptions& options) {
  return options.validation.value_or(stops_early(options) ? 0.1 : 0);
}

// The softmax of -z/2 and z/2 is the sigmoid of z.
void split_logit(Layer& last) {
  for (std::vector<double>* values : {&last.weight, &last.bias}) {
    const std::size_t count = values->size();
    values->resize(2 * count);
    for (std::size_t k = 0; k < count; ++k) {
      (*values)[count + k] = (*values)[k] / 2;
      (*values)[k] /= -2;
    }
  }
  last.outputs = 2;
}

void take_shape_of_init(const TrainOptions& options, TrainSettings& settings) {
  const Network::Contents& init = options.init->contents();
  settings.hidden.clear();
  for (std::size_t i = 0; i + 1 < init.layers().size(); ++i) {
    settings.hidden.push_back(init.layers()[i].outputs);
    if (init.bare) continue;
    settings.activation = init.layers()[0].activation;
    if (init.layers()[i].activation != settings.activation || !is_trainable(settings.activation)) {
      refuse("{}: `init` needs one activation in all hidden layers: relu, tanh, sigmoid or gelu.",
             init.source);
    }
  }
  const Activation last = init.layers().back().activation;
  if (last != Activation::identity && last != init.objective().link()) {
    refuse("{}: ends in {}, but `init` needs softmax or identity.", init.source, name_of(last));
  }
  if (options.hidden && options.hidden != settings.hidden) {
    refuse("{}: has hidden layers of [{}] units, but `hidden` gives [{}]. Leave `hidden` out.",
           init.source, fmt::join(settings.hidden, ","), fmt::join(*options.hidden, ","));
  }
  if (options.activation && options.activation != settings.activation) {
    refuse("{}: uses {}, but `activation` gives {}. Leave `activation` out.", init.source,
           name_of(settings.activation), name_of(*options.activation));
  }
}

// The size and the kind of the training rows, from which the defaults follow.
struct Shape {
  std::size_t rows;
  bool wide;  // With at least `wide_features`.
  bool mostly_zero;
};

constexpr std::size_t wide_features = 256;

// Small tables want many passes in small batches; large ones a few in batches of 200. Adam fits
// wide rows in fewer passes, and sparse ones in fewer still. After that it only memorises them.
std::size_t default_epochs(const TrainSettings& settings, const Shape& data) {
  constexpr std::size_t fewest = 10;
  const auto epochs_for = [&](std::size_t steps) {
    return std::max(divide_up(steps, divide_up(data.rows, settings.batch_size)), fewest);
  };
  const std::size_t usual = epochs_for(std::clamp<std::size_t>(data.rows * 3 / 2, 2000, 12000));
  if (settings.optimizer != Optimizer::adam || !data.wide) return usual;
  if (data.mostly_zero) return epochs_for(500);
  return std::min({usual, epochs_for(6000), std::max<std::size_t>(epochs_for(2000), 80)});
}

void choose_length(const TrainOptions& options, const Shape& data, TrainSettings& settings) {
  const std::size_t rows = data.rows;
  if (options.optimizer == Optimizer::gd) {
    settings.batch_size = rows;
    settings.epochs = options.epochs.value_or(2000);
    return;
  }
  const std::size_t usual = std::clamp<std::size_t>(rows / 50, 32, 200);
  const std::size_t even = divide_up(rows, divide_up(rows, usual));  // Leaves no tiny last batch.
  settings.batch_size = std::min(options.batch_size.value_or(even), rows);
  settings.epochs = options.epochs.value_or(default_epochs(settings, data));
}

// Larger batches allow longer steps. Adam moves every weight by about its rate, which adds up to
// more in a wide layer, and to less where a row has few entries.
double default_rate(const TrainSettings& settings, const Shape& data) {
  if (settings.optimizer != Optimizer::adam)
    return settings.optimizer == Optimizer::sgd ? 0.01 : 0.05;
  const std::size_t widest = settings.hidden.empty() ? 0 : std::ranges::max(settings.hidden);
  const double dense = settings.batch_size >= 64 ? 0.004 : 0.002;
  return (data.mostly_zero ? 0.01 : dense) / (widest > 256 ? 2 : 1);
}

// A fixed prior on the weights counts for less as the evidence grows. Classifiers can always lower
// their loss by growing, so from 7,000 to 70,000 rows their weight stays at 0.0003.
double default_l2(Task task, double rows) {
  const double prior = std::min(0.01, 2 / rows);
  return task != Task::regress ? std::clamp(3e-4, prior, 20 / rows) : prior;
}

// A bias of e times a batch's noise adds up to more than that noise only after 1 / e^2 steps, so a
// shorter run can allow more. Narrow rows have nothing to buy with it. A network that memorises its
// rows, because they are few or the rate never falls, needs the quiet directions too.
double default_tolerance(const TrainSettings& settings, const Shape& data) {
  constexpr std::size_t many_rows = 20000;
  if (settings.optimizer == Optimizer::gd) return 0.1;
  if (!data.wide || data.rows < many_rows || settings.rank ||
      settings.schedule == Schedule::constant)
    return 0.02;
  const double batches = static_cast<double>(settings.epochs * data.rows) / 200;
  return std::clamp(std::round(200 / std::sqrt(batches)) / 200, 0.025, 0.05);
}

}  // namespace

// Each test is written so that NaN fails it.
void check_ranges(const TrainOptions& options) {
  require_count(options.epochs, "`epochs`");
  require_count(options.batch_size, "`batch_size`", io::max_rows);
  require_count(options.rank, "`rank`");
  require_count(options.patience, "`patience`");
  require(options.learning_rate, "`learning_rate`", "above 0 and finite",
          [](double x) { return x > 0 && x < 1e38; });
  require(options.l2, "`l2`", "0 or more, and finite", [](double x) { return x >= 0 && x < 1e38; });
  require(options.momentum, "`momentum`", "at least 0 and below 1",
          [](double x) { return x >= 0 && x < 1; });
  require_not_negative(options.weight_decay, "`weight_decay`");
  require(std::optional(options.dropout), "`dropout`", "at least 0 and at most 0.99",
          [](double x) { return x >= 0 && x <= 0.99; });
  require(options.validation, "`validation`", "a share of the rows, at least 0 and below 1",
          [](double x) { return x >= 0 && x < 1; });
  require(options.tolerance, "`tolerance`",
          "finite and at least 1e-06, the least that float32 supports. `dense=true` trains exactly",
          [](double x) { return x >= least_tolerance && std::isfinite(x); });
  require_threads(options.threads);
  for (const std::size_t units : options.hidden.value_or(std::vector<std::size_t>{})) {
    require_count(units, "A layer in `hidden`", most_units);
  }
  for (const auto& [label, weight] : options.class_weights) {
    require_not_negative(weight, message("The weight of class {}", in_quotes(label)));
  }
  if (options.activation && !is_trainable(*options.activation)) {
    refuse("`activation` is {}, but must be relu, tanh, sigmoid or gelu.",
           name_of(*options.activation));
  }
}

void check_options(const TrainOptions& options, Warnings& warnings) {
  check_ranges(options);
  const bool full_batch = options.optimizer == Optimizer::gd;
  if (full_batch && options.schedule.value_or(Schedule::constant) != Schedule::constant) {
    refuse("gd runs at a constant rate. For `schedule` {}, choose `optimizer=sgd` or adam.",
           name_of(*options.schedule));
  }
  if (full_batch && (options.weight_decay > 0 || options.dropout > 0)) {
    refuse(
        "gd follows the exact gradient of one objective, so it has no {}. Choose "
        "`optimizer=adam` or sgd, or give `l2`.",
        Message(options.dropout > 0 ? "`dropout`" : "`weight_decay`"));
  }
  if (stops_early(options) && validation_share(options) == 0) {
    refuse("Early stopping needs rows to judge by, but `validation` is 0. Raise it, to 0.1 say.");
  }
  const auto unused = [&](bool given, const Message& option, const Message& when) {
    if (given) warnings.add("{} has no effect {}.", option, when);
  };
  if (options.init && options.init->contents().bare && options.init->layers().size() > 1 &&
      !options.activation) {
    warnings.add(
        "{}: does not say what its activation is, so relu is taken. Give `activation` if it had "
        "another.",
        options.init->contents().source);
  }
  unused(options.dense && options.rank, "`rank`", "with `dense=true`");
  unused(options.dense && options.tolerance, "`tolerance`", "with `dense=true`");
  unused(options.remainder && (options.dense || !full_batch), "`remainder`",
         "except on streamed gd");
  unused(options.momentum && options.optimizer != Optimizer::sgd, "`momentum`", "except on sgd");
  unused(options.dropout > 0 && options.hidden && options.hidden->empty(), "`dropout`",
         "without hidden layers");
  unused(options.batch_size && full_batch, "`batch_size`",
         "on gd, which takes every row each step");
}

PrepareOptions prepare_options(const TrainOptions& options) {
  PrepareOptions prepare{.task = options.task,
                         .scale = options.scale,
                         .validation = validation_share(options),
                         .balance_classes = options.balance_classes,
                         .class_weights = options.class_weights,
                         .seed = options.seed};
  if (!options.init) return prepare;
  const Network::Contents& init = options.init->contents();
  if (init.bare) {  // Such weights were made for the numbers as they are.
    prepare.scale = options.scale.value_or(Scale::none);
    prepare.guarded = false;
    prepare.outputs = init.layers().back().outputs;
    return prepare;
  }
  prepare.given = &init;
  if (options.scale && options.scale != prepare.given->encoder.scale) {
    refuse("{}: its weights expect `scale` {}, not {}. Leave `scale` out.", init.source,
           name_of(prepare.given->encoder.scale), name_of(*options.scale));
  }
  const Task task = prepare.given->spec.target.task;
  if (options.task && options.task != task &&
      (options.task != Task::classify || task != Task::multilabel)) {
    refuse("{}: was made for `task` {}, not {}. Leave `task` out.", init.source,
           name_of(prepare.given->spec.target.task), name_of(*options.task));
  }
  return prepare;
}

TrainSettings resolve(const TrainOptions& options, const EncodedRows& data, std::size_t rows,
                      Warnings& warnings) {
  const bool full_batch = options.optimizer == Optimizer::gd;
  TrainSettings settings{
      .task = data.model->spec.target.task,
      .scale = data.model->encoder.scale,
      .hidden = options.hidden.value_or(std::vector<std::size_t>{100}),
      .activation = options.activation.value_or(Activation::relu),
      .optimizer = options.optimizer,

      .schedule = options.schedule.value_or(full_batch ? Schedule::constant : Schedule::linear),
      .momentum = options.optimizer == Optimizer::sgd ? options.momentum.value_or(0.9) : 0,
      .validation = validation_share(options),
      .seed = options.seed,
      .weight_decay = options.weight_decay,
      .dropout = options.dropout};
  if (options.init) take_shape_of_init(options, settings);
  const Shape shape{rows, data.mostly_zero || data.training.rows->features() >= wide_features,
                    data.mostly_zero};
  choose_length(options, shape, settings);
  settings.learning_rate = options.learning_rate.value_or(default_rate(settings, shape));
  const double evidence = std::max(static_cast<double>(rows), data.training_weight);
  settings.l2 =
      options.l2.value_or(options.weight_decay > 0 ? 0 : default_l2(settings.task, evidence));
  if (settings.learning_rate * settings.weight_decay >= 1) {
    refuse(
        "`weight_decay` is {:g}, which at the rate {:g} would erase the weights in one step. "
        "Lower it; 0.1 is usual.",
        settings.weight_decay, settings.learning_rate);
  }
  if (stops_early(options)) {
    settings.patience = options.patience.value_or(std::max<std::size_t>(settings.epochs / 10, 5));
  }
  if (options.dense) return settings;

  if (full_batch) settings.remainder = options.remainder.value_or(Remainder::carry);
  settings.rank = options.rank;
  settings.tolerance = options.tolerance.value_or(default_tolerance(settings, shape));
  if (const std::size_t features = data.training.rows->features(); options.rank > features) {
    warnings.add("`rank` {} is more than the {}, so the rank is {}.", *options.rank,
                 counted(features, "feature"), features);
    settings.rank = features;
  }
  return settings;
}

bool takes_sparse_steps(const TrainSettings& settings, bool mostly_zero,
                        const encode::RowSource& rows) {
  return mostly_zero && rows.has_entries() && settings.tolerance && !settings.rank &&
         settings.optimizer != Optimizer::gd;
}

// Rounding takes about 0.005 of the tolerance. It saves nothing in a small network, whose time goes
// into the loss and the update, and a short run would not repay the checks.
void choose_precision(const TrainOptions& options, std::size_t rows, std::size_t weights,
                      Communicator& processes, TrainSettings& settings) {
  constexpr double tightest = 0.01;
  constexpr std::size_t fewest_weights = 10000;
  settings.auto_precision = !options.precision && settings.tolerance;
  const StepPrecision quickest = kernels::quickest_precision();
  const auto own = static_cast<std::size_t>(quickest);
  const bool pays = processes.least(own) == processes.most(own) && settings.tolerance >= tightest &&
                    weights >= fewest_weights &&
                    settings.epochs * rows >= 32 * stream::rounding_rows;
  settings.precision = options.precision.value_or(pays ? quickest : StepPrecision::float32);
}

model::Parameters starting_weights(const TrainOptions& options, const TrainSettings& settings,
                                   const EncodedRows& data, bool sparse) {
  std::vector<std::size_t> widths{data.training.rows->features()};
  widths.insert(widths.end(), settings.hidden.begin(), settings.hidden.end());
  widths.push_back(data.model->spec.target.outputs());
  std::size_t count = 0;
  for (std::size_t i = 1; i < widths.size(); ++i) count += widths[i - 1] * widths[i];
  constexpr std::size_t copies = 6;  // The weights, two moments, gradients and the saved file.
  io::require_room(count * copies * sizeof(float),
                   message("A network of {} units (see `hidden`)", fmt::join(widths, "-")).text);
  if (!options.init)
    return sparse ? model::sparse_parameters(widths, 0, settings.seed)
                  : model::random_parameters(widths, settings.seed);

  std::vector<Layer> layers = options.init->layers();
  if (options.init->contents().bare && layers.back().outputs == 1 &&
      data.model->spec.target.classes.size() == 2)
    split_logit(layers.back());
  if (layers[0].inputs != widths[0] || layers.back().outputs != widths.back()) {
    refuse(
        "{}: has {} inputs and {} outputs, but this data needs {} and {}. Give `init` a network "
        "of that shape.",
        options.init->contents().source, layers[0].inputs, layers.back().outputs, widths[0],
        widths.back());
  }
  return model::from_layers(layers);
}

}  // namespace rankstream::training
