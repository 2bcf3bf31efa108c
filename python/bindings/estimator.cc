// The core of a scikit-learn estimator. It keeps the weights and moments between calls, and drives
// a Trainer with the batches and the rates that the estimator chooses.

#include "areas.h"
#include "call.h"
#include "infer/scale.h"
#include "model/rescale.h"
#include "nets/train/report.h"
#include "nets/train/running_scale.h"
#include "nets/train/settings.h"
#include "nets/train/state.h"
#include "nets/train/trainer.h"

namespace rankstream::python {
namespace {

// A pickle holds these plain values, and nothing of this module. The scale is its name, the weight
// so far, and a row of mean, deviation, indicator, lowest and highest for each input and each
// target. The first release kept only the first three.
using ScaleState = std::tuple<std::optional<std::string>, double, Grid, Grid>;
using FloatLayers = std::vector<Input<float, nb::ndim<2>>>;
using MomentState = std::tuple<FloatLayers, FloatLayers, std::size_t>;
using Labels = std::vector<std::pair<std::string, std::optional<double>>>;

std::vector<spec::Summary> summaries_of(const Grid& rows) {
  std::vector<spec::Summary> summaries;
  for (std::size_t i = 0; i < rows.shape(0); ++i) {
    std::array<double, 5> row{};
    std::copy_n(rows.data() + i * rows.shape(1), std::min(rows.shape(1), row.size()), row.begin());
    spec::Summary& column = summaries.emplace_back();
    std::tie(column.mean, column.deviation, column.indicator, column.lowest, column.highest) =
        std::tuple(row[0], row[1], row[2] != 0, row[3], row[4]);
  }
  return summaries;
}

nb::object summary_rows(const std::vector<spec::Summary>& summaries) {
  std::vector<double> rows;
  for (const spec::Summary& column : summaries)
    rows.insert(rows.end(), {column.mean, column.deviation, column.indicator ? 1.0 : 0.0,
                             column.lowest, column.highest});
  return to_array(std::move(rows), {summaries.size(), 5});
}

model::Parameters parameters_of(const FloatLayers& arrays) {
  model::Parameters parameters;
  for (const auto& array : arrays)
    parameters.layers.emplace_back(
        ConstView{array.data(), array.shape(0), array.shape(1), array.shape(1)});
  return parameters;
}

nb::list arrays_of(const model::Parameters& parameters) {
  nb::list arrays;
  for (const FloatMatrix& layer : parameters.layers)
    arrays.append(to_array(layer.flat(), {layer.rows(), layer.columns()}));
  return arrays;
}

// The estimator's parameters for the library's options.
const Keywords estimator_keywords{{"epochs", "max_iter"},
                                  {"hidden", "hidden_layer_sizes"},
                                  {"l2", "alpha"},
                                  {"learning_rate", "learning_rate_init"},
                                  {"validation", "validation_fraction"}};

TrainOptions checked_options(const nb::dict& keywords) {
  const RenamedKeywords renamed(estimator_keywords);
  TrainOptions options = train_options(Options(keywords));
  training::check_ranges(options);
  return options;
}

training::Strategy strategy_for(const TrainSettings& settings, const Options& given) {
  optim::Adam adam;
  adam.uncorrected_epsilon = true;
  given.read("beta_1", adam.first_decay);
  given.read("beta_2", adam.second_decay);
  given.read("epsilon", adam.epsilon);
  optim::Sgd sgd;
  sgd.rate_in_velocity = true;
  given.read("velocity_decay", sgd.momentum);
  given.read("nesterov", sgd.nesterov);
  training::Strategy strategy(settings);
  strategy.rule = std::make_shared<optim::Adam>(adam);
  if (settings.optimizer == Optimizer::sgd) strategy.rule = std::make_shared<optim::Sgd>(sgd);
  given.read("idle_limit", strategy.stopping.patience);
  given.read("least_gain", strategy.stopping.least_gain);
  given.read("early_stopping", strategy.stopping.keep_best);
  return strategy;
}

struct Estimator {
  std::vector<Activation> activations;
  training::RunningScale scale;
  model::Parameters weights;  // They act on scaled inputs.
  optim::Moments moments;

  // For layers that act on unscaled inputs.
  [[nodiscard]] model::Model scaled(std::vector<Layer> layers) const {
    model::Model network = model::plain_network(std::move(layers), Precision::float64);
    scale.apply(network);
    network.set_layers(model::extract_scaling(network.layers(), network), Precision::float32);
    return network;
  }

  void set_raw_layers(const LayerArrays& arrays) {
    model::Parameters given = model::from_layers(scaled(layers_of(arrays)).layers());
    if (!moments.first.empty() && given.widths() != moments.first.widths()) moments = {};
    weights = std::move(given);
  }

  // A label is its text, and its number if it has one.
  [[nodiscard]] Network network_of(const LayerArrays& arrays, const std::vector<std::string>& names,
                                   const Labels& labels) const {
    model::Model plan = scaled(layers_of(arrays));
    plan.spec.named = !names.empty();
    for (std::size_t j = 0; j < names.size(); ++j) plan.spec.fields.at(j).name = names[j];
    for (std::size_t k = 0; k < labels.size(); ++k) {
      plan.spec.target.classes.at(k) = {labels[k].first, labels[k].second};
      if (labels[k].second) continue;
      plan.spec.target.kind = table::Kind::text;
      plan.spec.target.type = table::CellType::text;
    }
    return Network(std::make_shared<const Network::Contents>(std::move(plan)));
  }
};

// One call to `fit` or `partial_fit`. It works on a copy, so a failure leaves the estimator whole.
class Fit {
 public:
  Fit(Estimator start, const Dataset& data, const Positions& rows, const nb::dict& keywords)
      : model_(std::move(start)),
        data_(spec::with_every_column(data)),
        options_(checked_options(keywords)),
        pool_(options_.threads) {
    const Options given(keywords);
    const auto is_set = [&](const char* name) { return static_cast<bool>(nb::bool_(given[name])); };
    if (!is_set("keep_moments")) model_.moments = {};
    training::Strategy strategy = strategy_for({.optimizer = options_.optimizer}, given);
    Call().run([&, rescale = is_set("rescale"), trained = is_set("trained")] {
      if (rescale)
        model_.scale.add(data_.contents(), values_of(rows), output() == Activation::identity,
                         pool_);
      strategy.alpha = *options_.l2 / prepare(values_of(rows));
      TrainSettings chosen = settings(*strategy.alpha);
      const bool sparse = training::takes_sparse_steps(chosen, mostly_zero_, *source_);
      training::choose_precision(options_, source_->rows(), sparse ? 0 : model_.weights.count(),
                                 alone_, chosen);
      context_.emplace(pool_, alone_, stream::PreparedData{&*source_, &targets_}, chosen,
                       model_.weights);
      context_->sparse_steps = sparse;
      context_->given_start = trained;
      context_->objective = &objective::objective_for(output());
      training::State state{.dense = model_.weights, .moments = std::move(model_.moments)};
      if (strategy.stopping.keep_best) state.best = model_.weights;
      return &trainer_.emplace(*context_, strategy, std::move(state));
    });
  }

  // Returns the mean objective of the batches. A squared error is averaged over the outputs there,
  // though not in the gradient.
  double epoch(const Positions& order, double rate) {
    const RenamedKeywords renamed(estimator_keywords);
    last_ = Call().run([&] {
      return trainer_->advance(context_->steps_per_epoch(), [&](std::size_t step) {
        return training::batch_in_order(*context_, step, order.data(), rate);
      });
    });
    const auto rows = static_cast<double>(source_->rows());
    last_.loss /= rows * static_cast<double>(
                             output() == Activation::identity ? targets_.values.columns() : 1);
    last_.penalty /= rows;
    return last_.loss + last_.penalty;
  }

  // The best value and the epochs without a gain are attributes of the estimator, and outlast a
  // fit.
  std::tuple<double, std::size_t, bool> judge(double value, double best, std::size_t idle) {
    optim::Plateau& plateau = trainer_->plateau();
    plateau = {plateau.epoch, plateau.epoch - idle, best};
    trainer_->judge(value);
    return {plateau.best, plateau.length(), trainer_->is_out_of_patience()};
  }

  [[nodiscard]] Network network() const {
    const auto network = std::make_shared<model::Model>(plan_);
    network->members = {{std::make_shared<const model::Net>(
        encode::Encoding(), trainer_->weights(), model_.activations, plan_.objective().link())}};
    return Network(network);
  }

  // Moments of streamed and sparse steps have other shapes, so they are not handed on.
  [[nodiscard]] Estimator result() const {
    const RenamedKeywords renamed(estimator_keywords);
    const bool dense = !trainer_->rank() && !context_->sparse_steps;
    optim::Moments moments = dense ? trainer_->state().moments : optim::Moments();
    if (dense) moments.earlier_steps += trainer_->steps();
    return {model_.activations, model_.scale, trainer_->best_weights(), std::move(moments)};
  }

  nb::object finish() {
    const RenamedKeywords renamed(estimator_keywords);
    TrainReport report = Call().run([&] { return trainer_->finish(Network(nullptr)); });
    report.loss = last_.loss;
    report.objective = last_.loss + last_.penalty;
    return to_python(training::lasting_report(report));
  }

 private:
  [[nodiscard]] Activation output() const { return model_.activations.back(); }

  // Returns the mean of the rows' weights. Rows of weight 0 keep their place in the batches.
  double prepare(const RowList& rows) {
    const std::vector<std::size_t> widths = model_.weights.widths();
    plan_ = {spec::numeric_spec(widths[0], widths.back(),
                                output() == Activation::softmax ? Task::classify : Task::regress),
             encode::identity_encoder(widths[0])};
    model_.scale.apply(plan_);
    const Dataset::Contents& data = data_.contents();
    const spec::TargetColumns columns = data.target_columns();
    if (columns.columns.size() != plan_.spec.target.names.size()) {
      refuse("y has {}, but the network has {}. Give the targets as before.",
             counted(columns.columns.size(), "column"), plan_.spec.target.names.size());
    }
    mostly_zero_ = infer::is_mostly_zero({data.table, rows}, alone_);
    source_.emplace(coder_.emplace(data.table, plan_.spec, plan_.encoder, mostly_zero_),
                    rows_ = rows);
    targets_ = spec::TargetReader(columns, plan_.spec.target).encode(rows);
    if (std::ranges::count(targets_.labels, spec::unknown_class) > 0)
      refuse("y has a label that the network has no output for. Give the classes as before.");
    if (data.weights.empty()) return 1;
    double mean = 0;
    for (const std::size_t row : rows) mean += data.weights[row] / static_cast<double>(rows.size());
    if (mean <= 0) refuse("Every training row has a weight of zero. Give some rows more.");
    for (const std::size_t row : rows)
      targets_.weights.push_back(static_cast<float>(data.weights[row] / mean));
    return mean;
  }

  [[nodiscard]] TrainSettings settings(double alpha) const {
    const std::vector<std::size_t> widths = model_.weights.widths();
    const std::size_t batch = std::min(*options_.batch_size, source_->rows());
    return {
        .task = plan_.spec.target.task,
        .scale = plan_.encoder.scale,
        .hidden = {widths.begin() + 1, widths.end() - 1},
        .activation = model_.activations[0],
        .optimizer = options_.optimizer,
        .epochs = *options_.epochs,
        .batch_size = batch,
        .learning_rate = *options_.learning_rate,
        // The batches bring their own rates. The rank policy must know that these may never fall.
        .schedule = Schedule::constant,
        .l2 = alpha / static_cast<double>(batch),
        .tolerance = options_.dense ? std::nullopt : options_.tolerance,
        .rank = options_.rank ? std::min(options_.rank, std::optional(widths[0])) : std::nullopt};
  }

  Estimator model_;
  Dataset data_;
  TrainOptions options_;
  ThreadPool pool_;
  Communicator alone_;
  model::Model plan_;
  RowList rows_;
  std::optional<encode::TableCoder> coder_;
  std::optional<encode::PlainSource> source_;
  objective::Targets targets_;
  std::optional<training::TrainContext> context_;
  std::optional<training::Trainer> trainer_;
  training::StepTotals last_;
  bool mostly_zero_ = false;
};

}  // namespace

void bind_estimator(nb::module_& module) {
  module.def("check_estimator_options",
             [](const nb::dict& keywords) { checked_options(keywords); });
  nb::class_<Estimator>(module, "Estimator")
      .def("__init__",
           [](Estimator* self, const ScaleState& scale, const FloatLayers& weights,
              const MomentState& moments) {
             const auto& [name, weight, inputs, targets] = scale;
             const auto& [first, second, steps] = moments;
             new (self)
                 Estimator{{},
                           {name ? std::optional(named<Scale>("scale", *name)) : std::nullopt,
                            weight, summaries_of(inputs), summaries_of(targets)},
                           parameters_of(weights),
                           {parameters_of(first), parameters_of(second), steps}};
           })
      .def("state",
           [](const Estimator& self) {
             const auto& [scale, weight, inputs, targets] = self.scale;
             const auto& [first, second, steps] = self.moments;
             return nb::make_tuple(nb::make_tuple(name_of(scale.value_or(Scale::none)), weight,
                                                  summary_rows(inputs), summary_rows(targets)),
                                   arrays_of(self.weights),
                                   nb::make_tuple(arrays_of(first), arrays_of(second), steps));
           })
      .def_prop_ro(
          "scale",
          [](const Estimator& self) { return name_of(self.scale.scale.value_or(Scale::none)); })
      .def_prop_ro("widths", [](const Estimator& self) { return self.weights.widths(); })
      .def("set_activations",
           [](Estimator& self, const std::vector<std::string>& names) {
             self.activations.clear();
             for (const std::string& name : names)
               self.activations.push_back(named<Activation>("activation", name));
           })
      .def("initialize",
           [](Estimator& self, const std::vector<std::size_t>& widths, float gain,
              const Vector& draws) {
             self.weights =
                 model::random_parameters(widths, {[next = draws.data()](std::size_t) mutable {
                                                     return static_cast<float>(*next++);
                                                   },
                                                   gain, true});
           })
      .def("raw_layers",
           [](const Estimator& self) {
             const std::vector linear(self.weights.layers.size(), Activation::identity);
             model::Model network =
                 model::plain_network(model::to_layers(self.weights, linear), Precision::float32);
             self.scale.apply(network);
             return to_python(model::absorb_scaling(network));
           })
      .def("set_raw_layers", &Estimator::set_raw_layers)
      .def("network_of", &Estimator::network_of);
  nb::class_<Fit>(module, "Fit")
      .def(nb::init<Estimator, Dataset, const Positions&, const nb::dict&>())
      .def("epoch", &Fit::epoch)
      .def("judge", &Fit::judge)
      .def("network", &Fit::network)
      .def("result", &Fit::result)
      .def("finish", &Fit::finish);
}

}  // namespace rankstream::python
